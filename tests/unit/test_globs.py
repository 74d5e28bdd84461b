"""The matcher of all globs at once, against the plain definition."""

from fnmatch import fnmatchcase

from hypothesis import given, settings
from hypothesis import strategies as st

from scheduling.planner.globs import Globs

NAMES = st.sampled_from(["a", "b", "ab", "a.py"])
SEGMENTS = st.sampled_from(["a", "b", "a.py", "*.py", "a*", "?b", "*", "**"])
PATHS = st.lists(NAMES, min_size=1, max_size=4)
GLOBS = st.lists(SEGMENTS, min_size=1, max_size=4)


def matches(glob, path):
    if not glob:
        return not path
    if glob[0] == "**":
        return any(matches(glob[1:], path[n:]) for n in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], glob[0]) and matches(glob[1:], path[1:])


@settings(max_examples=300)
@given(st.lists(st.lists(GLOBS, max_size=2), max_size=4), PATHS, GLOBS)
def test_a_path_matches_exactly_and_a_glob_wherever_one_of_its_paths_does(lists, path, glob):
    globs = Globs([["/".join(each) for each in listed] for listed in lists])
    expected = [n for n, listed in enumerate(lists) if any(matches(each, path) for each in listed)]
    assert list(globs.matching("/".join(path))) == expected
    if matches(glob, path):
        assert set(expected) <= set(globs.matching("/".join(glob)))
