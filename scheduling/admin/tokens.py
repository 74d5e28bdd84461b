from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from scheduling.admin.common.access import (
    may,
    permitted,
)
from scheduling.admin.common.deleting import DeletingAdmin
from scheduling.admin.common.pages import actor, chosen_ids, page, url
from scheduling.admin.submissions import repeats
from scheduling.agents.tokens import edit_token, issue_token, revoke
from scheduling.models import Lease, Scope, Token
from scheduling.teams import SITE, ProjectAccess, visible_to
from scheduling.texts import counted
from workflows.exceptions import Invalid
from workflows.models import Project, ProjectConfig

# What a person needs in order to do by hand what a scope allows.
_PERMISSIONS = {
    Scope.READ: ["view_task"],
    Scope.WORK: ["change_task"],
    Scope.WRITE: ["add_task", "change_task", "delete_task", "change_taskworkflowselection"],
    Scope.APPROVE: ["change_task"],
}


def _missing_permissions(request: HttpRequest, scope: Scope) -> list[str]:
    return [name for name in _PERMISSIONS[scope] if not may(request, f"workflows.{name}")]


def _check_scopes(request: HttpRequest, token: Token, projects: Iterable[Project]) -> ProjectAccess:
    """Whoever makes or widens a token may hold its secret, so it can do no more than they can.

    Returns the projects in which they can do all that.
    """
    access = SITE
    for scope in token.scopes:
        missing = _missing_permissions(request, scope)
        if missing:
            raise Invalid(
                f'a token that can "{scope}" could do more than you may (you lack '
                f"{', '.join(missing)}); ask someone who has those permissions"
            )
        access &= visible_to(request.user, *(f"workflows.{name}" for name in _PERMISSIONS[scope]))
    if not all(map(access.covers, projects)):
        raise Invalid("a token cannot serve a project whose tasks you may not change")
    return access


def _serves_a_project() -> Q:
    """`Token.reached`, for all the rows of a list at once."""
    its = Project.objects.filter(Token.lists_or_has_team(OuterRef(OuterRef("pk"))))
    its_owners = its.filter(config__team__user=OuterRef("owner"))
    with_owner = Q(Exists(its_owners), owner__is_active=True, owner__is_staff=True)
    return Q(Exists(its), owner=None) | with_owner


class TokenForm(forms.ModelForm[Token]):
    for_teams = forms.ModelMultipleChoiceField(
        Group.objects.none(),
        required=False,
        to_field_name="name",
        widget=forms.CheckboxSelectMultiple,
        label="Or teams",
        help_text="The token then serves all of their projects, later ones included.",
    )

    def clean(self) -> None:
        super().clean()
        chosen = [name for name in ("projects", "for_teams") if self.cleaned_data.get(name)]
        if "projects" in self.fields and len(chosen) != 1 and not self.errors:
            both = "Choose either projects or teams."
            self.add_error("projects", "Choose a project." if self.instance.pk else both)


class TokenStateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("active", "Active"), ("idle", "Serves no project"), ("revoked", "Revoked")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Token]) -> QuerySet[Token]:
        if not self.value():
            return queryset
        if self.value() == "revoked":
            return queryset.exclude(revoked_at=None)
        serving = _serves_a_project()
        return queryset.filter(serving if self.value() == "active" else ~serving, revoked_at=None)


class TokenAdmin(DeletingAdmin[Token]):
    form = TokenForm
    autocomplete_fields = ["projects"]
    list_display = ["name", "serves", "can", "seen", "state", "created_at"]
    list_filter = [TokenStateFilter]
    search_fields = ["name"]
    ordering = ["name", "id"]
    actions = ["revoke_selected", "delete_selected"]
    change_form_template = "scheduling/token_form.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        tokens = super().get_queryset(request).select_related("owner").prefetch_related("teams")
        return tokens.annotate(
            project_count=Count("projects"),
            first_project=Min("projects__key"),
            is_serving=_serves_a_project(),
        )

    def get_form(
        self, request: HttpRequest, obj: Token | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        form = super().get_form(request, obj, *args, **kwargs)
        field = deepcopy(form.base_fields.pop("for_teams"))
        if obj is None:
            configs = self.access(request, "add").narrow(ProjectConfig.objects.all())
            field.queryset = Group.objects.filter(pk__in=configs.values("team")).order_by("name")
            form.base_fields["for_teams"] = field
        if "projects" in form.base_fields:
            form.base_fields["projects"].required = False
        return form

    @admin.display(description="Projects")
    def serves(self, token: Any) -> str:
        if teams := sorted(team.name for team in token.teams.all()):
            return f"those of {', '.join(teams)}"
        more = f" and {token.project_count - 1:,} more" if token.project_count > 1 else ""
        return (token.first_project or "none") + more

    @admin.display(description="Can")
    def can(self, token: Token) -> str:
        return ", ".join(token.scopes)

    @admin.display(description="Last seen", ordering="last_seen_at")
    def seen(self, token: Token) -> str:
        return naturaltime(token.last_seen_at) if token.last_seen_at else "never"

    @admin.display(ordering="revoked_at")
    def state(self, token: Any) -> str:
        tone, text = ("good", "active") if token.is_serving else ("warn", "serves no project")
        if token.revoked_at:
            tone, text = "bad", "revoked"
        return format_html('<span class="tb-tag {}">{}</span>', tone, text)

    @admin.action(permissions=["change"], description="Revoke selected agent tokens")
    def revoke_selected(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        ids = permitted(request, Token, chosen_ids(queryset), self.permission("change"))
        tokens = Token.objects.filter(pk__in=ids, revoked_at=None)
        for token in tokens:
            self.log_change(request, token, "Revoked.")
        stopping = Lease.held().filter(token__in=tokens).exclude(task=None).count()
        revoked = revoke(tokens, actor=actor(request))
        text = f"Revoked {counted(revoked, 'token')}."
        if stopping:
            text += f" Work has stopped on {counted(stopping, 'task')}, which counts as no failure."
        messages.success(request, text)

    def consequences(self, rows: QuerySet[Token]) -> list[str]:
        return [
            "Its agent is shut out at once, and its leases end with no failure.",
            "What a running attempt has cost is never counted. To have that cost counted, revoke "
            "the token instead.",
        ]

    def delete_rows(self, request: HttpRequest, rows: QuerySet[Token]) -> None:
        tokens = Token.objects.filter(pk__in=chosen_ids(rows))
        revoke(tokens, actor=actor(request))  # so that Changes tells of it
        tokens.delete()

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> list[Any]:
        if obj is None:
            return ["name", "projects", "for_teams", *(scope.field for scope in Scope)]
        if obj.teams.exists():
            return ["name", *self.get_readonly_fields(request, obj)]
        return ["name", "projects", *self.get_readonly_fields(request, obj)]

    def get_readonly_fields(self, request: HttpRequest, obj: Token | None = None) -> list[str]:
        if obj is None:
            return []
        fields = ["can", "state", "seen", "created_at"]
        if obj.teams.exists():
            fields.insert(0, "serves")
        if obj.owner:
            fields.append("made_by")
        if Lease.held().filter(token=obj).exclude(task=None).exists():
            fields.append("at_work")
        return fields

    @admin.display(description="At work")
    def at_work(self, token: Token) -> str:
        tasks = counted(Lease.held().filter(token=token).exclude(task=None).count(), "task")
        return (
            f"On {tasks}. Revoking the token, or taking the project away from it, stops that "
            "work at once."
        )

    @admin.display(description="Made by")
    def made_by(self, token: Token) -> str:
        return (
            f"{token.owner}. The token serves a project only while its owner is in that "
            "project's team."
        )

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        allowed = {scope.field: not _missing_permissions(request, scope) for scope in Scope}
        allowed[Scope.APPROVE.field] = False  # only when it is asked for
        return {**super().get_changeform_initial_data(request), **allowed}

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        projects = form.cleaned_data.get("projects", [])
        if change and "projects" in form.changed_data:
            access = _check_scopes(request, obj, projects) & self.access(request, "change")
            if not (access.is_site or obj.owner or set(projects) <= set(obj.projects.all())):
                raise Invalid(  # it would go on serving that project after they have left its team
                    "only an operator of the whole site can add a project to this token; "
                    "make a token of your own"
                )
        if not change:
            teams = form.cleaned_data["for_teams"]
            served = Project.objects.filter(config__team__in=teams) if teams else projects
            access = _check_scopes(request, obj, served) & self.access(request, "add")
            owner = None if access.is_site else request.user
            token, secret = issue_token(
                obj.name, projects, obj.scopes, actor=actor(request), teams=teams, owner=owner
            )
            obj.pk = token.pk
            obj.secret = secret
        elif form.changed_data:
            edit_token(obj, obj.name, projects, actor=actor(request))

    def response_add(
        self, request: HttpRequest, obj: Any, post_url_continue: Any = None
    ) -> HttpResponse:
        """A page, not a message, which would put the secret in a cookie or the session."""
        made = "That token was made already, and its secret is shown only once."
        repeats.answer_repeats_with(request, url("scheduling_token_changelist"), made)
        title, address = f"Token for {obj}", request.build_absolute_uri("/").rstrip("/")
        context = {"opts": self.opts, "token": obj, "secret": obj.secret, "address": address}
        return page(request, "scheduling/token.html", title, **context)
