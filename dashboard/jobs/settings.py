"""What the environment says about jobs."""

import hashlib
import os
import secrets
import sys
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from core.errors import InputError

_ROOT = Path(__file__).parents[2]
_CODE = (".py", ".jinja", ".json", ".toml", ".typ", ".html", ".css", ".js")
TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 10}


def redis_url() -> str:
    return os.environ.get("REDIS_URL", "").strip()


def redis_client(url: str) -> Any:
    """It connects when first used."""
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    reconnect = Retry(NoBackoff(), 1, (redis.ConnectionError,))
    try:
        client = redis.Redis.from_url(url, retry=reconnect, **TIMEOUTS)
        client.connection_pool.make_connection()  # refuses unknown options
    except (ValueError, TypeError, redis.RedisError):
        raise InputError(
            "REDIS_URL is not an address such as redis://:password@host:6379/0. "
            "Percent-encode any / ? # or @ in the password."
        ) from None
    return client


def job_limit() -> int:
    stated = os.environ.get("VOLTLEAF_JOBS", "").strip() or "2"
    if not stated.isdecimal():
        raise InputError(f"VOLTLEAF_JOBS is {stated!r}; give a whole number, such as 2.")
    return max(int(stated), 1)


def check() -> None:
    """Refuse, when a server starts, the settings with which no job could ever run."""
    job_limit()
    if url := redis_url():
        redis_client(url)


def stated_secret() -> str:
    names = ("VOLTLEAF_SECRET", "VOLTLEAF_PASSWORD")
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def secret() -> str:
    """What the server and its workers sign with. Unless stated, it is this user's own."""
    if stated := stated_secret():
        return stated
    path = user_cache_path("voltleaf") / "secret"
    try:
        with FileLock(path.with_suffix(".lock")):
            path.touch(mode=0o600)
            if not path.stat().st_size:
                path.write_text(secrets.token_hex(32))
            return path.read_text()
    except OSError as error:
        raise InputError(
            f"No secret can be kept in the cache folder: {error.strerror}. Give the server and "
            "its workers the same VOLTLEAF_SECRET."
        ) from error


def edition_on_disk(root: Path = _ROOT) -> str:
    """A hash of Voltleaf's code, which is the same from a checkout and from its wheel."""
    files = (path for package in ("core", "dashboard") for path in (root / package).rglob("*.*"))
    digest = hashlib.sha256(repr(sys.version_info[:2]).encode())
    for name in sorted(path.relative_to(root).as_posix() for path in files if path.suffix in _CODE):
        if not name.startswith("dashboard/assets/"):
            digest.update(name.encode() + hashlib.sha256((root / name).read_bytes()).digest())
    return digest.hexdigest()[:12]


@cache
def edition() -> str:
    """The code that this process runs. Ask at start-up, before an upgrade can change the files."""
    return edition_on_disk()
