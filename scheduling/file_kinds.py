"""What a file's name says of it."""

import re
from pathlib import PurePosixPath

_SECRET = re.compile(
    r"\.env.*|.*\.env|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|.*\.(pem|key|p12|pfx|ppk|jks|keystore|kdbx)"
    r"|[._]netrc|\.(pgpass|git-credentials|pypirc|htpasswd|dockercfg)|\.?credentials(\.json|\.toml)?"
    r"|(client_secret|service[-_]account).*\.json|.*\.tfstate(\.backup)?",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(r"(^|[._-])(example|sample|template|dist)s?([._-]|$)", re.IGNORECASE)
_CACHE = re.compile(
    r"node_modules|bower_components|\.?venv|__pycache__|__pypackages__|.*\.(py[co]|egg-info|class|o)"
    r"|\.([\w-]+[_-])?cache|\.(tox|nox|eggs|hypothesis|coverage|gradle|next|nuxt|turbo|terraform)"
    r"|\.(eslintcache|yarn|pnpm-store|svelte-kit|nyc_output|DS_Store)|.*\.tsbuildinfo|htmlcov"
)
_LOCK = re.compile(r".*\.lock(\.json|b|file)?|.*-lock\.(json|yaml)|npm-shrinkwrap\.json|go\.sum")


def is_secret(path: str) -> bool:
    name = PurePosixPath(path).name
    return bool(_SECRET.fullmatch(name)) and not _EXAMPLE.search(name)


def is_cache(name: str) -> bool:
    """Whether a file or folder of this name holds a well-known cache, or installed packages."""
    return bool(_CACHE.fullmatch(name))


def is_lock_file(path: str) -> bool:
    return bool(_LOCK.fullmatch(PurePosixPath(path).name))
