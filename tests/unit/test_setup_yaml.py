import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from scheduling.files.setup.parsing import Document
from scheduling.files.setup.schema import as_json
from scheduling.files.setup.writing import as_yaml
from workflows.exceptions import Invalid

AWKWARD = [
    "on",
    "No",
    "1.10",
    "1e3",
    "~",
    "null",
    "- ",
    ": ",
    " #",
    "\n",
    "\r",
    "\t",
    " ",
    "a",
    "é",
]
AWKWARD += [",", "[", "{", "?", "*", "---", "\x85", "\u2028", "\ufeff", "🛠", '"', "\\", "<<", "="]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join)


@given(TEXTS)
@example("a\n\tb\n  c\n")
@example("<<")
def test_any_text_comes_back_as_it_was_written(text):
    values = {"prompt": text, "labels": [text], "traits": {"x": {text: [text, 1e20, None]}}}
    assert as_json(Document(as_yaml(values).encode()).value) == values
    assert as_json(Document(json.dumps(values).encode()).value) == values


def laughs(levels, text="x"):
    lines = [f"a0: &a0 {text}"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, levels)]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (laughs(10), "200,000 values"),
        (laughs(5, "x" * 10_000), "20 MB of text"),
        ("[" * 100_000, "30 levels"),
        ("a: &a " + "[" * 20 + "]" * 20 + "\nb: " + "[" * 20 + "*a" + "]" * 20, "30 levels"),
        ("a: &a [*a]", "30 levels"),
        (" " * (5 * 2**20 + 1), "5 MB"),
        ("# only this\n", "it is empty"),
        ("%YAML 1.9\n---\na: b", "not valid YAML"),
        ('a: "\\UFFFFFFFF"', "not valid YAML"),
    ],
    ids=lambda value: value[:15],
)
def test_input_past_a_limit_is_refused(text, message):
    with pytest.raises(Invalid, match=message):
        Document(text.encode())


def test_of_many_merged_maps_the_first_and_the_maps_own_keys_stand():
    maps = ", ".join(f"{{k{n}: {n}, shared: {n}, own: x}}" for n in range(300))
    merged = Document(f"own: mine\n<<: [{maps}]".encode()).value
    assert (len(merged), merged["shared"], merged["own"]) == (302, "0", "mine")
