"""What has become of a form, for the later steps of the request that sent it."""

from dataclasses import dataclass

from django.http import HttpRequest

from workflows.exceptions import Refused

Notes = list[tuple[int, str]]  # each message's level and HTML


@dataclass
class FormOutcome:
    refusal: Refused | None = None  # of its save
    repeat_answer: tuple[str, Notes] | None = None  # where a repeat goes, and what it is told


def outcome_of(request: HttpRequest) -> FormOutcome:
    outcome: FormOutcome = request.META.setdefault("tickboard.form_outcome", FormOutcome())
    return outcome
