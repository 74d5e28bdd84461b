"""Descriptions, plans and reports, which agents and people write in Markdown."""

import nh3
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.tasklists import tasklists_plugin

# What is longer is mostly a log, and would be slow to parse.
MAX_RENDERED = 50_000
# A reference repeats its link at each use, and a table fills up each short row.
MAX_GROWTH = 10
_ALLOWANCE = 5_000  # characters of HTML, beyond that
_TOKEN_SIZE = 4  # about the least that one adds to the HTML
_EXCERPT = 200

# HTML stays text. An image becomes a link, as loading it would tell its host who is reading.
# Line ends are kept, because a report is often a command's plain output.
_PARSER = MarkdownIt("js-default", {"breaks": True, "maxNesting": 30}).disable("image")
_PARSER.use(tasklists_plugin)
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"} | {"input"},
    attributes=nh3.ALLOWED_ATTRIBUTES | {"input": {"checked"}},
    set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
    url_schemes={"http", "https", "mailto"},
)


def render(text: str) -> SafeString:
    html = _html(text)
    if html is None:
        return format_html('<pre class="unrendered">{}</pre>', text)
    return mark_safe(_CLEANER.clean(html))


def excerpt(text: str) -> SafeString:
    """The words alone, for one line of a list."""
    html = _html(text)
    if html is None:
        return escape(text[:_EXCERPT])
    return mark_safe(nh3.clean(html, tags=set()))


class _BoundedTokens(list[Token]):
    def __init__(self, most: int) -> None:
        self.most = most

    def append(self, token: Token) -> None:
        if len(self) == self.most:
            raise OverflowError
        super().append(token)


def _html(text: str) -> str | None:
    """None if it is too long, or would grow to be. That is found before the memory is spent."""
    if len(text) > MAX_RENDERED:
        return None
    room = MAX_GROWTH * len(text) + _ALLOWANCE
    state = StateCore(text, _PARSER, {})
    state.tokens = _BoundedTokens(room // _TOKEN_SIZE)
    try:
        _PARSER.core.process(state)
    except OverflowError:
        return None
    inline = (child for token in state.tokens for child in token.children or ())
    if sum(len(str(value)) for token in inline for value in token.attrs.values()) > room:
        return None
    html: str = _PARSER.renderer.render(state.tokens, _PARSER.options, state.env)
    if len(html) > room:
        return None
    return html
