"""The review page's line comments, which go with any decision as part of its note."""

import json

from django.http import HttpRequest

from scheduling import patches
from scheduling.admin.common.fields import plain
from workflows.exceptions import Invalid


def note_of(request: HttpRequest) -> str:
    """The form's note, followed by its line comments."""
    places, said = request.POST.getlist("_line"), request.POST.getlist("comment")
    comments = []
    try:
        for place, text in zip(places, said, strict=True):
            path, line, removed, quote = json.loads(place)
            if text.strip():
                comment = patches.LineComment(str(path), int(line), bool(removed), str(quote), text)
                comments.append(comment)
    except (ValueError, TypeError, OverflowError):
        raise Invalid("the form is damaged; reload its page") from None
    return plain(patches.with_comments(request.POST.get("note", ""), comments))
