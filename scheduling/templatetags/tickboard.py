from typing import Any

from django import template
from django.contrib import admin
from django.http import HttpRequest

from scheduling.admin.overview import overview

register = template.Library()


@register.simple_tag
def tickboard_overview(request: HttpRequest) -> dict[str, Any] | None:
    """The front page's content. Another admin site in the same project keeps its own."""
    return overview(request) if request.current_app == admin.site.name else None
