"""How a repository is set up, checked and committed to: the flags, or else `.tickboard.toml`."""

import tomllib
from dataclasses import dataclass, replace
from typing import Any, Self

from scheduling.client.runner.git.messages import check_template
from scheduling.client.runner.git.repository import Repository
from scheduling.client.runner.results import NeedsPerson
from scheduling.texts import one_line
from workflows.exceptions import Invalid

FILE = ".tickboard.toml"

_KEYS = ("setup", "check", "commit_message")


@dataclass(frozen=True)
class WorkSettings:
    setup: str | None = None
    check: str | None = None
    commit_message: str | None = None
    check_retries: int = 0
    squash: bool = True

    def with_the_file_of(self, repository: Repository) -> Self:
        """The file is read from the base, so that no task can loosen its own check."""
        blob = f"{repository.base_ref}:{FILE}"
        if not repository.git.succeeds("rev-parse", "--verify", "-q", blob):
            return self
        try:
            stated = _parse(repository.git("cat-file", "blob", blob))
        except Invalid as error:
            raise NeedsPerson(one_line(f"{FILE} on {repository.base}: {error}")) from None
        return replace(self, **{key: stated[key] for key in stated if getattr(self, key) is None})


def _parse(text: str) -> dict[str, Any]:
    if "\ufffd" in text or "\0" in text:
        raise Invalid("save it as UTF-8")
    try:
        stated = tomllib.loads(text.removeprefix("\ufeff") + "\n")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Invalid(str(error)) from None
    for key, value in stated.items():
        if key not in _KEYS:
            raise Invalid(f'there is no setting "{key}" (there are: {", ".join(_KEYS)})')
        if not isinstance(value, str) or "\0" in value:
            raise Invalid(f'{key} must be one text, as in {key} = "..."')
    if "commit_message" in stated:
        check_template(stated["commit_message"], "commit_message")
    return stated
