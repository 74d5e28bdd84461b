"""A task's code, as a report has it."""

import json
from itertools import pairwise
from typing import IO, NamedTuple

from scheduling import file_kinds, texts
from scheduling.client.runner.git.commands import WITH_SUBMODULES, Git
from scheduling.client.runner.git.repository import Repository
from scheduling.client.server import Json
from workflows import limits

# Whatever the user's config says.
_PLAIN = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--find-renames", WITH_SUBMODULES),
    *("--submodule=short", "--src-prefix=a/", "--dst-prefix=b/"),
)
_PATHS_AT_ONCE = 200  # on one command line


class _Extent(NamedTuple):
    """Where one file's patch is in the diff."""

    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


def commits_beyond_base(repository: Repository, tip: str) -> list[Json]:
    log = ("rev-list", "--no-merges", f"--max-count={texts.MAX_COMMITS}", "--pretty=oneline")
    lines = repository.git(*log, f"{repository.base_ref}..{tip}", "--").split("\n")
    commits = [line.partition(" ") for line in lines if line]
    return [{"sha": sha, "subject": subject[: limits.TITLE]} for sha, _, subject in commits]


def touched(git: Git, *revisions: str) -> list[str]:
    """The files that any of these commits changes."""
    names = ("--format=", "--name-only", "--no-renames", "--no-show-signature", "-c")
    return sorted(set(git.paths("log", *names, WITH_SUBMODULES, *revisions, "--")))


def describe(repository: Repository, branch: str, tip: str) -> Json:
    git, base = repository.git, repository.git("rev-parse", repository.base_ref)
    changed = git.changed(f"{base}...{tip}")
    history = sorted(set(touched(git, f"{base}..{tip}")) - set(changed))
    diff, counts = _diff(git, f"{base}...{tip}")
    if len(counts) > limits.FILES:
        counts.sort(key=lambda each: each["shown"])  # so that the cut hides none that is left out
    return {
        "branch": branch,
        "base": repository.base,
        "commit": tip,
        "commits": commits_beyond_base(repository, tip),
        "changed_files": changed[: limits.FILES + 1],
        "history_files": history[: limits.FILES + 1],
        "diff": diff,
        "file_counts": counts[: limits.FILES + 1],
    }


def _diff(git: Git, span: str) -> tuple[str, list[Json]]:
    """Whole files, as many as fit. Generated ones are left out first, then the largest."""
    counts = _counts(git, span)
    with git.printing("diff", *_PLAIN, span, "--") as printed:
        patches = _split(printed)
        paths = [each["path"] for each in counts]
        smallest_first = sorted(range(len(patches)), key=lambda index: patches[index].size)
        generated = _generated(git, paths)
        room, shown = texts.MAX_DIFF, [""] * len(patches)
        for index in sorted(smallest_first, key=lambda index: paths[index] in generated):
            if patches[index].size > room:
                continue
            printed.seek(patches[index].start)
            data = printed.read(patches[index].size)
            text = data.decode(errors="replace").replace("\0", "\ufffd")
            size = len(json.dumps(text, ensure_ascii=False).encode())  # as it is sent
            if size <= room:
                room -= size
                shown[index] = text
    files = [
        each | {"shown": bool(text), "generated": each["path"] in generated}
        for each, text in zip(counts, shown, strict=True)
    ]
    return "".join(shown), files


def _counts(git: Git, span: str) -> list[Json]:
    """A renamed file is under its new path."""
    counts = []
    fields = iter(git.paths("diff", "--numstat", *_PLAIN, span, "--"))
    for field in fields:
        added, removed, path = field.split("\t", 2)
        if not path:
            _, path = next(fields), next(fields)
        if added == "-":  # a binary file
            added = removed = "0"
        counts.append({"path": path, "added": int(added), "removed": int(removed)})
    return counts


def _split(printed: IO[bytes]) -> list[_Extent]:
    """A file that became a link has two patches in a row, under the same heading."""
    starts, heading, position = [], b"", 0
    for line in printed:
        if line.startswith(b"diff --git ") and line != heading:
            starts.append(position)
            heading = line
        position += len(line)
    return [_Extent(*pair) for pair in pairwise([*starts, position])]


def _generated(git: Git, paths: list[str]) -> set[str]:
    """By the attributes in the user's checkout, which the task cannot set."""
    marked = set(filter(file_kinds.is_lock_file, paths))
    for start in range(0, len(paths), _PATHS_AT_ONCE):
        some = paths[start : start + _PATHS_AT_ONCE]
        fields = git("check-attr", "-z", "linguist-generated", "--", *some).split("\0")
        values = zip(fields[::3], fields[2::3], strict=False)
        marked |= {path for path, value in values if value in ("set", "true")}
    return marked
