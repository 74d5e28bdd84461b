"""Reading a user's file: bounded in size, UTF-8, and for JSON bounded in nesting."""

from pathlib import Path
from typing import Any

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


def parse_json(text: str) -> Any:
    """Parse JSON. The parser refuses more than 200 levels of nesting."""
    # Each list or object costs some twenty times its size in memory.
    if text.count("[") + text.count("{") > limits.JSON_CONTAINERS:
        raise Invalid(f"it has more than the limit of {limits.JSON_CONTAINERS:,} lists and objects")
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise Invalid(f"not valid JSON: {error}") from error
