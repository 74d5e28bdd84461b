"""Reads pages and fills in their forms as a browser would."""

import html
import re
from html.parser import HTMLParser

from django.utils.html import strip_tags


class Forms(HTMLParser):
    """Each form of a page: its attributes, and the values that it would send."""

    def __init__(self, page):
        super().__init__()
        self.forms, self._select, self._textarea = [], None, None
        self.feed(re.sub(r"<template.*?</template>", "", page, flags=re.DOTALL))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.forms.append((attrs, {}))
        elif tag == "input" and attrs.get("type") not in ("submit", "file") and "name" in attrs:
            self._input(attrs)
        elif tag == "select":
            self._select = attrs
        elif tag == "option" and self._select:
            name, values = self._select["name"], self.forms[-1][1]
            if "multiple" in self._select and "selected" in attrs:
                values.setdefault(name, []).append(attrs["value"])
            elif "multiple" not in self._select and ("selected" in attrs or name not in values):
                values[name] = [attrs["value"]]
        elif tag == "textarea":
            self._textarea = self.forms[-1][1][attrs["name"]] = [""]

    def _input(self, attrs):
        box = attrs.get("type") == "checkbox"
        if self.forms and (not box or "checked" in attrs):
            value = _crlf(attrs.get("value") or "on" * box)
            if attrs.get("type") == "text":
                value = value.replace("\r\n", "")
            self.forms[-1][1].setdefault(attrs["name"], []).append(value)

    def handle_data(self, data):
        if self._textarea:
            self._textarea[0] = _crlf(data.removeprefix("\n"))

    def handle_endtag(self, tag):
        self._textarea = None
        if tag == "select":
            self._select = None


def _crlf(text):
    return re.sub(r"\r\n?|\n", "\r\n", text)


def form_in(page, having):
    """The attributes and values of the first form that has a field of this name."""
    return next(form for form in Forms(page).forms if having in form[1])


def submit(client, response, having, changes=None, **more):
    """Send a form of the page with some fields changed. None unticks a box."""
    attrs, values = form_in(response.text, having)
    values = {k: v for k, v in (values | (changes or {}) | more).items() if v is not None}
    address = attrs.get("action") or response.wsgi_request.get_full_path()
    return client.post(address, values, follow=True)


def run_action(client, path, action, rows, **more):
    data = {"action": action, "index": 0, "_selected_action": [row.pk for row in rows]}
    return client.post(path, data | more, follow=True)


def fingerprint_in(preview):
    return html.unescape(re.search(r'name="confirm" value="([^"]*)"', preview.text)[1])


def confirm(client, preview, having, **changes):
    return submit(client, preview, having, confirm=fingerprint_in(preview), **changes)


def words(response):
    """What a person reads on the page."""
    assert response.status_code == 200
    spaced = response.text.replace("><", "> <").replace("<div", " <div")
    return " ".join(html.unescape(strip_tags(spaced)).split())
