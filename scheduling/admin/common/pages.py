"""What every page needs: who is asking, links, and the admin's frame."""

import re
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django.utils.safestring import SafeString

from scheduling.models import Sweep
from workflows.exceptions import Invalid

MAX_CHOSEN = 20_000  # rows in one action; they fit one `IN (...)` and one form field


def actor(request: HttpRequest) -> str:
    return request.user.get_username()


def url(name: str, *args: object, **query: Any) -> str:
    return reverse(f"admin:{name}", args=args, query=query)


def link(text: object, href: str) -> SafeString:
    return format_html('<a href="{}">{}</a>', href, text)


def way_back(request: HttpRequest, fallback: str) -> str:
    """The page that the form says it came from, if that is on this site."""
    asked = request.POST.get("next") or request.GET.get("next", "")
    ours = asked.startswith("/") and url_has_allowed_host_and_scheme(asked, allowed_hosts=None)
    return asked if ours and asked.isprintable() else fallback


def page(request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
    return render(request, template, admin.site.each_context(request) | {"title": title} | context)


def download(filename: str, content: str | bytes) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    headers = {"Content-Type": "application/octet-stream", "Content-Disposition": disposition}
    return HttpResponse(content, headers=headers)


def chosen_ids(rows: QuerySet[Any]) -> list[int]:
    """The rows of an action. Its later pages carry these ids, as a filter's result can change."""
    return _bounded(list(rows.values_list("pk", flat=True)[: MAX_CHOSEN + 1]))


def carried_ids(request: HttpRequest) -> list[int]:
    text = request.POST.get("ids") or request.GET.get("ids", "")
    return _bounded([int(number) for number in re.findall(r"\b[0-9]{1,18}\b", text)])


def is_id(text: str) -> bool:
    return bool(re.fullmatch(r"[1-9][0-9]{0,17}", text))


def parse_id(text: str) -> int:
    if not is_id(text):
        raise Http404
    return int(text)


def carry(ids: list[int]) -> str:
    return ",".join(map(str, ids))


def _bounded(ids: list[int]) -> list[int]:
    if len(ids) > MAX_CHOSEN:
        raise Invalid(f"an action takes at most {MAX_CHOSEN:,} rows; narrow the list first")
    return ids


@dataclass(frozen=True)
class Head:
    """The first few of a list, and its length."""

    rows: list[Any]
    count: int

    @classmethod
    def of(cls, rows: QuerySet[Any], most: int) -> "Head":
        first = list(rows[:most])
        return cls(first, rows.count() if first else 0)

    @property
    def more(self) -> int:
        return self.count - len(self.rows)


def refreshed(request: HttpRequest, parts: list[str], context: dict[str, Any]) -> HttpResponse:
    """These templates without the page around them, for live.js to keep an open page fresh."""
    parts = ["scheduling/overdue.html", *parts]
    return render(
        request, "scheduling/parts.html", context | {"parts": parts, "sweep": Sweep.get()}
    )
