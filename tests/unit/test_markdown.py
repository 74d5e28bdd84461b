import pytest

from scheduling.admin.common.markdown import excerpt, render

LINKS = "[a]: http://a.example/" + "x" * 24_000 + "\n\n" + "[a] " * 6_000
ESCAPES = "[a]: http://a.example/" + "&" * 35 + "\n\n" + "[a] " * 6_000
TABLES = ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 30


@pytest.mark.parametrize("text", [LINKS, ESCAPES, TABLES], ids=["links", "escapes", "tables"])
def test_what_would_grow_tenfold_is_plain_text(text):
    assert render(f"<b>\n\n{text}").startswith('<pre class="unrendered">&lt;b&gt;')
    assert excerpt(f"<b>\n\n{text}").startswith("&lt;b&gt;\n\n" + text[:10])


def test_a_long_table_with_references_is_rendered():
    text = "[a]: http://a.example/\n\n| Name | Link |\n|--|--|\n" + "| one | [a] |\n" * 2_000
    assert render(text).count('href="http://a.example/"') == 2_000
