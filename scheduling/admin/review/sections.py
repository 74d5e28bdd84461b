"""A section for each file: what became of the file, and whether it starts folded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from django.utils.safestring import SafeString

from scheduling.admin.review import lines
from scheduling.patches import ChangedFile, Patch, unquote

UNCHANGED = "unchanged since you looked"
MAX_UNFOLDED = 100_000  # characters of one file's patch
MAX_AT_ONCE = 40_000  # characters of patches that come with the page; the browser fetches the rest

_KINDS = {"120000": "symbolic link", "160000": "submodule"}


@dataclass
class FileSection:
    file: ChangedFile
    digest: str
    facts: list[SafeString]
    folded: str  # why, or ""
    news: str  # on a second look
    rows: SafeString | None = None

    @property
    def path(self) -> SafeString:
        return lines.visible(self.file.path)

    @property
    def folder(self) -> SafeString:
        return lines.visible(self.file.path.rpartition("/")[0])

    @property
    def name(self) -> SafeString:
        return lines.visible(self.file.path.rpartition("/")[2])

    @property
    def length(self) -> int:
        """In lines, to keep room for them until they are fetched."""
        return self.file.patch.text.count("\n") if self.file.patch else 0


def sections(files: Sequence[ChangedFile], seen: Mapping[str, str] | None) -> list[FileSection]:
    """What there is to read comes first. `seen` has the digests of the reviewer's last look."""
    found = [_section(file, seen) for file in files]
    found.sort(key=lambda each: (each.folded == UNCHANGED, each.file.generated))
    room = MAX_AT_ONCE
    for section in found:
        patch = section.file.patch
        if patch and not section.folded and len(patch.text) <= room:
            room -= len(patch.text)
            section.rows = lines.rows(patch)
    return found


def _section(file: ChangedFile, seen: Mapping[str, str] | None) -> FileSection:
    if file.patch is None:
        return FileSection(file, "", [], "", "")
    digest, folded, news = file.patch.digest, "", ""
    if seen and seen.get(file.path) == digest:
        folded = UNCHANGED
    elif file.generated:
        folded = "generated"
    elif len(file.patch.text) > MAX_UNFOLDED:
        folded = "large"
    if seen and folded != UNCHANGED:
        news = "changed since you looked" if file.path in seen else "new since you looked"
    return FileSection(file, digest, [*map(lines.visible, _facts(file.patch))], folded, news)


def _facts(patch: Patch) -> Iterator[str]:
    headings = patch.headings
    if "\ndiff --git " in patch.text:
        yield "replaced by another kind of file"
    elif "new file mode" in headings:
        yield "new executable" if headings["new file mode"] == "100755" else "new"
    elif "deleted file mode" in headings:
        yield "deleted"
    for heading, verb in (("rename from", "renamed"), ("copy from", "copied")):
        if heading in headings:
            yield f"{verb} from {unquote(headings[heading])}"
    if "old mode" in headings:
        yield f"mode {headings['old mode']} → {headings.get('new mode')}"
    modes = (headings.get(name, "") for name in ("index", "new file mode", "deleted file mode"))
    yield from {_KINDS[mode[-6:]] for mode in modes if mode[-6:] in _KINDS}
    if "Binary files" in headings:
        yield "binary"
