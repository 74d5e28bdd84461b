"""Fusion's folder of tasks, on disk or zipped: one folder a task, with task.json and PROMPT.md."""

import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile

from scheduling.files.tasks.cells import Unreadable
from scheduling.files.tasks.tables import Table, parse_object, table_of_objects
from scheduling.userfiles import decode, open_archive, read_bytes
from workflows import limits
from workflows.exceptions import Invalid, naming

_TASK, _PROMPT = "task.json", "PROMPT.md"
# A repository, its .fusion, the folder of tasks, or one task.
_PLACES = (".fusion/tasks/*/", "tasks/*/", "*/", "")


def folder_table(folder: Path) -> Table:
    files: dict[PurePosixPath, bytes] = {}
    size = 0
    for path in _paths_in(folder):
        data = read_bytes(path)
        size += len(data)
        if size > limits.UNZIPPED_BYTES:
            raise Invalid(f"its tasks come to over the limit of {limits.UNZIPPED_BYTES >> 20} MB")
        files[PurePosixPath(path.relative_to(folder))] = data
    return _table(files)


def zipped_folder_table(data: bytes) -> Table:
    try:
        with open_archive(data) as archive:
            paths = {PurePosixPath(name.replace("\\", "/")): name for name in archive.namelist()}
            wanted = [path for path in paths if path.name in (_TASK, _PROMPT)]
            return _table({path: archive.read(paths[path]) for path in wanted})
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise Invalid(f"not a readable ZIP file ({error})") from error


def _paths_in(folder: Path) -> Iterator[Path]:
    for place in _PLACES:
        tasks = list(folder.glob(place + _TASK))
        if tasks:
            yield from tasks
            yield from folder.glob(place + _PROMPT)
            return


def _table(files: Mapping[PurePosixPath, bytes]) -> Table:
    tasks = [path for path in files if path.name == _TASK]
    if not tasks:
        raise Invalid(f"it holds no {_TASK}; Fusion keeps its tasks in .fusion/tasks")
    tasks.sort(key=lambda path: (len(str(path)), path))  # FN-999 before FN-1000
    return table_of_objects((str(path), _task(path, files)) for path in tasks)


def _task(path: PurePosixPath, files: Mapping[PurePosixPath, bytes]) -> object:
    try:
        task = parse_object(decode(files[path]))
        with naming(_PROMPT):
            prompt = decode(files.get(path.with_name(_PROMPT), b""))
    except Invalid as error:
        return Unreadable(str(error))
    if isinstance(task, dict):
        return task | {"prompt": prompt}
    return task
