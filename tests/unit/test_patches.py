"""Diffs as git prints them, and the rows that the review page makes of them."""

import html
import re
from random import Random

import pytest

from scheduling import patches
from scheduling.admin.review import lines
from scheduling.admin.review.sections import sections
from tests.integration.running import git, make_repository


@pytest.fixture
def repo(tmp_path):
    return make_repository(tmp_path / "repo")


def staged(repo):
    git(repo, "add", "--all")
    git(repo, "diff", "--cached", "--find-renames", f"--output={repo.parent / 'diff'}")
    return (repo.parent / "diff").read_bytes().decode()


def settle(repo):
    git(repo, "add", "--all")
    git(repo, "commit", "--allow-empty", "--message", "Before")


def cells(patch):
    found = re.findall(r'n="(\d*)"></td><td data-n="(\d*)"></td><td>(.*?)</td>', lines.rows(patch))
    return [(old, new, html.unescape(re.sub("<.*?>", "", cell))) for old, new, cell in found]


def test_every_kind_of_change_is_named_under_its_real_path(repo):
    for name in ("old.py", "run.sh", "gone.txt", "link"):
        (repo / name).write_text(f"{name}\n" * 5)
    settle(repo)
    (repo / "old.py").rename(repo / "nëw.py")
    (repo / "run.sh").chmod(0o755)
    (repo / "gone.txt").unlink()
    (repo / "link").unlink()
    (repo / "link").symlink_to("run.sh")
    (repo / 'lo"go.png').write_bytes(b"\0\1")
    (repo / "a b").mkdir()
    (repo / "a b/c.txt").write_text("diff --git a/x b/x\n-- y\n")
    make_repository(repo / "vendor")
    diff = staged(repo)
    files = patches.changed_files(diff, [])
    assert "".join(file.patch.text for file in files) == diff
    assert {each.file.path: each.facts for each in sections(files, None)} == {
        "a b/c.txt": ["new"],
        "gone.txt": ["deleted"],
        "link": ["replaced by another kind of file"],
        'lo"go.png': ["new", "binary"],
        "nëw.py": ["renamed from old.py"],
        "run.sh": ["mode 100644 → 100755"],
        "vendor": ["new", "submodule"],
    }


@pytest.mark.parametrize("name", ["a.py", "a.html", "a.unknown"])
def test_each_row_is_that_line_of_the_file(repo, name):
    dice = Random(name)
    words = ["def", "x", '"""', "<b>", "&amp;", "--", "++", "@@ -1 +1 @@", "é", "#", "\t", "1"]

    def line():
        return " ".join(dice.choices(words, k=dice.randrange(8)))

    old = [line() for _ in range(400)]
    new = [
        dice.choice([each, each, each, f"{each} y", line()]) for each in old if dice.random() < 0.9
    ]
    (repo / name).write_text("\n".join(old))
    settle(repo)
    (repo / name).write_text("\n".join(new))
    [patch] = patches.split(staged(repo))
    rows = cells(patch)
    assert all(text == old[int(number) - 1] for number, _, text in rows if number)
    assert all(text == new[int(number) - 1] for _, number, text in rows if number)
    assert sum(bool(b) - bool(a) for a, b, _ in rows) == len(new) - len(old)


def test_changed_words_are_marked_and_unseen_characters_shown():
    diff = (
        "--- a/a.py\n+++ b/a.py\n@@ -1 +1,2 @@\n-if size > 50:\n+if size > 25:\n+a\u202eb\u200b\r\n"
    )
    rows = lines.rows(*patches.split(diff))
    assert re.findall(r'word">(\w+)<', rows) == ["50", "25"]
    assert '<span class="k">if</span>' in rows
    assert re.findall(r"U\+(\w+)", rows) == ["202E", "200B", "000D"]


def test_lines_beyond_a_hunks_stated_length_are_shown():
    [patch] = patches.split("--- a/a\n+++ b/a\n@@ -0,0 +1 @@\n+one\n+two\nstray\n")
    assert [text for _, _, text in cells(patch)][1:] == ["one", "two", "stray"]
