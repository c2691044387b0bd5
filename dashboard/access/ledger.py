"""Sessions and wrong guesses, in one SQLite file that all the server's processes share."""

import hashlib
import hmac
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address, ip_network
from math import ceil
from pathlib import Path
from time import time

from core.errors import InputError

SESSION_SECONDS = 7 * 24 * 3600
KNOWN_SECONDS = 90 * 24 * 3600
_MINUTE, _QUARTER = 60, 15 * 60
# So many wrong guesses in so many seconds: for one guesser, and for all new browsers together.
OWN_LIMITS = ((5, _MINUTE), (20, _QUARTER))
SHARED_LIMIT = (200, _QUARTER)
_TABLES = (
    "salt (one INTEGER PRIMARY KEY, value BLOB)",
    "sessions (id TEXT PRIMARY KEY, browser TEXT, until REAL)",
    "guesses (who TEXT, at REAL)",
)
_NEW = "address "


class LedgerError(InputError):
    """The file cannot be used, so nobody is let in."""


@dataclass(frozen=True)
class Attempt:
    """A right password opens a `session`. With seconds to `wait`, it was not looked at."""

    session: str | None = None
    wait: int = 0


def _network(address: str) -> str:
    """One machine commands a whole /64 of IPv6."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return ""
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return address


def _wait(database: sqlite3.Connection, who: str, most: int, seconds: int) -> int:
    """Until fewer than `most` guesses that match the pattern `who` lie in the last `seconds`."""
    query = "SELECT at FROM guesses WHERE who GLOB ? ORDER BY at DESC LIMIT 1 OFFSET ?"
    oldest = database.execute(query, (who, most - 1)).fetchone()
    return max(ceil(oldest[0] + seconds - time()), 0) if oldest else 0


class Ledger:
    """`key` signs cookies. It changes with the password, and its salt never leaves the server."""

    def __init__(self, folder: Path, password: bytes) -> None:
        self._file, self._password = folder / "access.sqlite", password
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise LedgerError(
                f"Sign-ins cannot be kept in {folder}: {error.strerror}. Choose another workspace."
            ) from error
        with self._opened("IMMEDIATE") as database:
            for table in _TABLES:
                database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            database.execute("INSERT OR IGNORE INTO salt VALUES (1, ?)", [secrets.token_bytes(32)])
            (salt,) = database.execute("SELECT value FROM salt").fetchone()
        self.key = hashlib.scrypt(password, salt=salt, n=2**14, r=8, p=1)

    def attempt(self, guess: bytes, browser: str, address: str) -> Attempt:
        """A browser that has signed in before has limits of its own, which no other can use up.

        Either outcome is written before it is told, so a full disk allows no free guesses.
        """
        browser = hmac.digest(self.key, b"browser " + browser.encode(), "sha256").hex()
        with self._opened("IMMEDIATE") as database:
            now = time()
            known = "SELECT 1 FROM sessions WHERE browser = ? AND until > ?"
            is_known = database.execute(known, (browser, now - KNOWN_SECONDS)).fetchone()
            who = browser if is_known else _NEW + _network(address)
            waits = [_wait(database, who, *limit) for limit in OWN_LIMITS]
            if wait := max(*waits, 0 if is_known else _wait(database, f"{_NEW}*", *SHARED_LIMIT)):
                return Attempt(wait=wait)
            database.execute("DELETE FROM guesses WHERE at < ?", [now - _QUARTER])
            database.execute("DELETE FROM sessions WHERE until < ?", [now - KNOWN_SECONDS])
            if not hmac.compare_digest(guess, self._password):
                database.execute("INSERT INTO guesses VALUES (?, ?)", (who, now))
                return Attempt()
            row = secrets.token_hex(16), browser, now + SESSION_SECONDS
            database.execute("INSERT INTO sessions VALUES (?, ?, ?)", row)
            return Attempt(row[0])

    def is_open(self, session: str) -> bool:
        with self._opened("DEFERRED") as database:
            query = "SELECT 1 FROM sessions WHERE id = ? AND until > ?"
            return bool(database.execute(query, (session, time())).fetchone())

    def close(self, session: str) -> None:
        with self._opened("IMMEDIATE") as database:
            database.execute("UPDATE sessions SET until = ? WHERE id = ?", (time(), session))

    @contextmanager
    def _opened(self, transaction: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._file, timeout=30)) as database, database:
                database.execute(f"BEGIN {transaction}")
                yield database
        except sqlite3.Error as error:
            raise LedgerError(
                f"Sign-ins cannot be kept: {error}. Check the workspace's free space and "
                "permissions, or delete its folder access and restart Voltleaf."
            ) from error
