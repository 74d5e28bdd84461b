"""The change that every simulated agent makes: an empty list gets a page of its own."""

from difflib import unified_diff

_VIEWS = """from django.shortcuts import render

from shop.orders import load


def show(request, page_size=50):
    items = load(request.user)[:page_size]
    return render(request, "list.html", {"items": items})
"""
_NEW_VIEWS = """from django.shortcuts import render

from shop.orders import load


def show(request, page_size=25):
    items = load(request.user)[:page_size]
    if not items:
        return render(request, "empty.html", status=STATUS)
    return render(request, "list.html", {"items": items})
"""
_TESTS = """def test_the_list_shows_an_order(client, order):
    assert order.number in client.get("/orders/").text
"""
_NEW_TEST = """

def test_an_empty_list_says_so(client):
    assert "Nothing here yet" in client.get("/orders/").text
"""
_EMPTY = """{% extends "base.html" %}

{% block content %}
<p class="empty">Nothing here yet. <a href="/">Find something you like.</a></p>
{% endblock %}
"""
_STYLE = ".list {\n  display: grid;\n  gap: 8px;\n}\n"
_LOCK = '[[package]]\nname = "django"\nversion = "5.2.{}"\n'

COMMENTED_LINE = ("shop/views.py", 9, 'return render(request, "empty.html", status=404)')


def change(send_backs: int) -> dict[str, str]:
    """Each file's patch, by its path. Each send-back changes the view alone."""
    views = _NEW_VIEWS.replace("STATUS", "200" if send_backs else "404")
    views += "# (simulated) Changed as the note asked.\n" * max(0, send_backs - 1)
    files = {
        "shop/static/list.css": (_STYLE, _STYLE + "\n.empty {\n  text-align: center;\n}\n"),
        "shop/templates/empty.html": ("", _EMPTY),
        "shop/views.py": (_VIEWS, views),
        "tests/test_views.py": (_TESTS, _TESTS + _NEW_TEST),
        "uv.lock": (_LOCK.format(6), _LOCK.format(7)),
    }
    return {path: _patch(path, old, new) for path, (old, new) in files.items()}


def _patch(path: str, old: str, new: str) -> str:
    heading = f"diff --git a/{path} b/{path}\n" + ("" if old else "new file mode 100644\n")
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    source = f"a/{path}" if old else "/dev/null"
    return heading + "".join(unified_diff(before, after, source, f"b/{path}"))
