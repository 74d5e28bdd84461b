"""A user's files: read within limits of size and nesting, and written whole or not at all."""

import io
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from pydantic_core import from_json

from workflows import limits
from workflows.exceptions import Invalid


def read_bytes(path: Path) -> bytes:
    """Read enough of the file for `check_size` to judge it."""
    try:
        with path.open("rb") as file:
            return file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Invalid(f"{path}: {error.strerror}") from error


def write_whole(path: Path, data: bytes) -> None:
    """Write beside the file and then take its place, so that a failure leaves the old one."""
    target = path.resolve()
    partial = target.with_name(f".tickboard-{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise Invalid(f"{path}: {error.strerror}; nothing was written") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def check_size(data: bytes) -> bytes:
    if len(data) > limits.FILE_BYTES:
        raise Invalid(f"the file is larger than the limit of {limits.FILE_BYTES // 2**20} MB")
    return data


def decode(data: bytes) -> str:
    try:
        return check_size(data).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f"line {line} is not UTF-8 text; save the file as UTF-8") from error


def open_archive(data: bytes) -> ZipFile:
    archive = ZipFile(io.BytesIO(check_size(data)))
    if sum(part.file_size for part in archive.infolist()) > limits.UNZIPPED_BYTES:
        raise Invalid(f"it unpacks to over the limit of {limits.UNZIPPED_BYTES >> 20} MB")
    return archive


def check_containers(count: int) -> None:
    """Each list or object of JSON costs some twenty times its size in memory."""
    if count > limits.JSON_CONTAINERS:
        raise Invalid(f"it has more than the limit of {limits.JSON_CONTAINERS:,} lists and objects")


def parse_json(text: str) -> Any:
    """Parse JSON. The parser refuses more than 200 levels of nesting."""
    check_containers(text.count("[") + text.count("{"))
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"not valid JSON: {error}") from error
