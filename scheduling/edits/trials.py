"""A trial begins when a rule gets a share, and ends when either arm would follow another workflow.

`_steps` decides. A preview puts its answer into words, and `update_trials` stores it.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from scheduling.edits.consequences import Consequence
from scheduling.models import Enrolment, Trial
from scheduling.planner.choosing import fold_labels, shadowed_by
from workflows.locks import locked_projects
from workflows.models import ProjectConfig, Rule
from workflows.rules import EVERY_TASK, RuleSpec

trial_resumed = Signal()  # with `trial`


@dataclass
class ChoiceChanges:
    """What an edit changes in how tasks get their workflows. By project; None is the site."""

    rules: dict[int | None, list[RuleSpec]] = field(default_factory=dict)
    defaults: dict[int, int] = field(default_factory=dict)
    undoes_since: datetime | None = None  # a trial that has ended since then may resume


class _Step(NamedTuple):
    """What becomes of one rule's trial."""

    project_id: int | None
    running: Trial | None
    rule: RuleSpec | None = None  # None: it has no share any more
    against: Any = None
    next: Trial | None = None  # the one that runs afterwards: the same, an ended one or a new one

    @property
    def is_stored(self) -> bool:
        if self.running is not self.next:
            return False
        if self.running is None or self.rule is None:
            return True
        return (self.running.share, self.running.against) == (self.rule.share, self.against)


def consequences_for_trials(choices: ChoiceChanges) -> Iterator[Consequence]:
    if not (choices.rules or choices.defaults):
        return
    projects = None if None in choices.rules else {*choices.rules, *choices.defaults}
    for step in _steps(projects, choices):
        running, following = step.running, step.next
        if running and running is not following:
            why = "one of its arms would follow another workflow"
            if step.rule is None:
                why = "its rule would no longer take a share of the tasks"
            text = f"would end, as {why}. Its result would stay as it is."
            if following and not following.pk:
                text += " A new trial would begin, with no tasks."
            yield _told(running, "trial-ends", text)
        if not (following and following.pk and step.rule):
            continue
        if following.ended_at or following.share != step.rule.share:
            yield _told(following, "trial", _going_on(following, step.rule.share))


def _told(trial: Trial, kind: str, text: str) -> Consequence:
    whose = trial.project.key if trial.project else "the site"
    return Consequence(
        kind, f"{whose}: {trial.rule}", f'The trial "{trial.rule}" of {whose} {text}'
    )


def _going_on(trial: Trial, share: int) -> str:
    lowest, highest = trial.lowest_share, trial.highest_share
    kept = trial.enrolments.exclude(draw__gte=lowest, draw__lt=highest)
    lost = kept.filter(draw__gte=min(lowest, share), draw__lt=max(highest, share)).count()
    if not lost:
        return f"would go on at {share}%, and keep its tasks."
    return (
        f"would go on at {share}%. Once a task starts at that share, the trial loses {lost:,} of "
        f"its {kept.count():,} tasks for good, because the new share would have put them in the "
        "other arm."
    )


def update_trials(projects: Collection[int] | None, undoes_since: datetime | None = None) -> None:
    """Bring the site's trials and these projects' up to date. The caller holds their locks."""
    now = timezone.now()
    for step in list(_steps(projects, ChoiceChanges(undoes_since=undoes_since))):
        if step.is_stored:
            continue
        running, following = step.running, step.next
        if running and running is not following:
            if following and following.pk and not running.enrolments.exists():
                running.delete()  # it only stood in for the one that resumes
            else:
                given_up = running.enrolments.filter(Enrolment.given_up(now))
                given_up.update(outcome=Enrolment.Outcome.UNFINISHED)
                Trial.objects.filter(pk=running.pk).update(ended_at=now)
        if following and step.rule:
            _run(following, step.rule.share, step.against)


def _run(trial: Trial, share: int, against: Any) -> None:
    """A share counts as one that the trial has had only once a task is enrolled at it."""
    fields: dict[str, Any] = {"share": share, "against": against}
    if not (trial.pk and trial.enrolments.exists()):
        fields |= {"lowest_share": share, "highest_share": share}
    if not trial.pk:
        for name, value in fields.items():
            setattr(trial, name, value)
        # Edits of two projects may both begin the site's next trial.
        Trial.objects.bulk_create([trial], ignore_conflicts=True)
    elif trial.ended_at:
        Trial.objects.filter(pk=trial.pk).update(**fields, ended_at=None)
        trial_resumed.send(Trial, trial=trial)
    else:
        Trial.objects.filter(pk=trial.pk).update(**fields)


def update_stale_trials() -> None:
    """For the sweep: rules and configs also change by raw SQL."""
    for project_id in {
        step.project_id for step in _steps(None, ChoiceChanges()) if not step.is_stored
    }:
        projects = None if project_id is None else [project_id]
        with locked_projects(projects):
            update_trials(projects)


def _steps(projects: Collection[int | None] | None, choices: ChoiceChanges) -> Iterator[_Step]:
    ours = Q() if projects is None else Q(project__in=projects) | Q(project=None)
    trials = Trial.objects.filter(ours).select_related("project").order_by("id")
    running = {(trial.project_id, trial.rule): trial for trial in trials.filter(ended_at=None)}
    shared = Rule.objects.filter(ours, share__gt=0, share__lt=EVERY_TASK)
    lists = {*shared.values_list("project", flat=True), *choices.rules}
    for project_id in lists:
        rules = _tried_in(project_id, choices)
        for position, rule in enumerate(rules):
            if rule.site == (project_id is None) and rule.workflow and 0 < rule.share < EVERY_TASK:
                trial = running.pop((project_id, rule.name), None)
                against = _against(project_id, rule, rules[position + 1 :], choices.defaults)
                step = _Step(project_id, trial, rule, against)
                yield step._replace(next=_next_trial(step, rule, trials, choices.undoes_since))
    yield from (_Step(trial.project_id, trial) for trial in running.values())


def _tried_in(project_id: int | None, choices: ChoiceChanges) -> list[RuleSpec]:
    rules = []
    for owner in dict.fromkeys([project_id, None]):
        if owner in choices.rules:
            rules += choices.rules[owner]
        else:
            rules += Rule.objects.filter(project=owner).specs()
    return rules


def _against(
    project_id: int | None, tried: RuleSpec, later: list[RuleSpec], defaults: Mapping[int, int]
) -> dict[str, Any]:
    """What the tasks outside the share follow, as `Trial.against` has it."""
    rules: list[Any] = []
    for rule in later:
        if rule.workflow and rule.share and _may_overlap(tried, rule):
            whole = replace(rule, share=EVERY_TASK)
            takes_all = shadowed_by(replace(tried, share=EVERY_TASK), [rule])
            conditions = [] if takes_all else whole.conditions()
            rules.append([rule.workflow_id, rule.selection.step_ids, conditions])
            if takes_all:
                return {"rules": rules, "defaults": {}}
    configs = ProjectConfig.objects.values_list("project", "default_workflow")
    if project_id is not None:
        configs = configs.filter(project=project_id)
    return {"rules": rules, "defaults": {str(pk): defaults.get(pk, old) for pk, old in configs}}


def _may_overlap(one: RuleSpec, other: RuleSpec) -> bool:
    """Rules that name different labels or priorities are taken to be about different tasks."""
    if (
        one.labels
        and other.labels
        and fold_labels(one.labels).isdisjoint(fold_labels(other.labels))
    ):
        return False
    if one.priorities and other.priorities:
        return not set(one.priorities).isdisjoint(other.priorities)
    return True


def _next_trial(
    step: _Step, rule: RuleSpec, trials: QuerySet[Trial], undoes_since: datetime | None
) -> Trial | None:
    earlier = trials.filter(project=step.project_id, rule=rule.name)
    if step.running and _has_same_arms(step.running, rule, step.against):
        return step.running
    for trial in earlier.filter(ended_at__gte=undoes_since) if undoes_since else ():
        if _has_same_arms(trial, rule, step.against):
            return trial
    new = Trial(
        project_id=step.project_id,
        rule=rule.name,
        workflow_id=rule.workflow_id,
        step_ids=rule.selection.step_ids,
        against=step.against,
    )
    is_adopted = new.step_ids is None and new.other_workflow_ids() == [new.workflow_id]
    if is_adopted and earlier.filter(workflow_id=rule.workflow_id).exists():
        return None  # all of its tasks follow the tried workflow now
    return new


def _has_same_arms(trial: Trial, rule: RuleSpec, against: Any) -> bool:
    if (trial.workflow_id, trial.step_ids) != (rule.workflow_id, rule.selection.step_ids):
        return False
    had = trial.against or _as_stored(trial)
    if had["rules"] != against["rules"]:
        return False
    now = against["defaults"]
    changed = [pk for pk, default in had["defaults"].items() if now.get(pk, default) != default]
    if trial.project_id is None:  # a project that has given it no task has no part in it yet
        return not (changed and trial.enrolments.filter(project__in=changed).exists())
    return not changed


def _as_stored(trial: Trial) -> Any:
    """For a trial from before `against` was recorded, until the sweep has filled that in."""
    rules = _tried_in(trial.project_id, ChoiceChanges())
    for position, rule in enumerate(rules):
        if (rule.name, rule.site) == (trial.rule, trial.project_id is None):
            return _against(trial.project_id, rule, rules[position + 1 :], {})
    return {"rules": None, "defaults": {}}
