"""Reading a remote's address."""

import re
from typing import NamedTuple, Self

_HOST = re.compile(r"\w[\w+]*://(?:[^/]*@)?([^/:]*)|(?:[^/:]*@)?([^/:]+):")
_REPOSITORY = re.compile(r"[:/]([\w-][\w.-]*/\.?[\w-][\w.-]*?)(?:\.git)?/?$", re.ASCII)


class Address(NamedTuple):
    host: str  # "" for a folder
    repository: str  # as owner/name

    @classmethod
    def parse(cls, url: str) -> Self | None:
        host, repository = _HOST.match(url), _REPOSITORY.search(url)
        if not repository:
            return None
        return cls(((host and (host[1] or host[2])) or "").lower(), repository[1])
