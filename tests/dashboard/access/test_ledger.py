import sqlite3
from concurrent.futures import ThreadPoolExecutor
from time import time

import pytest

from dashboard.access import ledger as module
from dashboard.access.ledger import SESSION_SECONDS, Ledger, LedgerError

RIGHT, WRONG, HERE = b"right", b"wrong", "192.0.2.1"


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "access", RIGHT)


@pytest.fixture
def wait(monkeypatch):
    now = [time()]
    monkeypatch.setattr(module, "time", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)


def heard(ledger, addresses, browser=""):
    """How many wrong guesses from these addresses were looked at."""
    return sum(not ledger.attempt(WRONG, browser, each).wait for each in addresses)


def test_workers_that_are_asked_at_once_share_one_limit(ledger, tmp_path):
    workers = [ledger, Ledger(tmp_path / "access", RIGHT)] * 3
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(lambda worker: heard(worker, [HERE] * 3), workers)) == 5


def test_a_guesser_waits_longer_and_learns_nothing_meanwhile(ledger, wait):
    for _ in range(4):
        wait(61)
        assert heard(ledger, [HERE] * 7) == 5
    held = ledger.attempt(RIGHT, "", HERE)
    assert (held.session, held.wait) == (None, 15 * 60 - 3 * 61)
    assert ledger.attempt(RIGHT, "colleague", "192.0.2.2").session
    wait(held.wait + 1)
    assert ledger.attempt(RIGHT, "", HERE).session


def test_one_machines_addresses_count_as_one(ledger):
    assert heard(ledger, [f"2001:db8::{n}" for n in range(7)]) == 5
    assert heard(ledger, [HERE, f"::ffff:{HERE}"] * 4) == 5
    assert heard(ledger, ["::ffff:192.0.2.2"]) == 1


def test_guessers_together_are_limited_but_cannot_shut_out_a_known_browser(ledger, monkeypatch):
    monkeypatch.setattr(module, "SHARED_LIMIT", (8, 900))
    kept, ended = (ledger.attempt(RIGHT, name, HERE).session for name in ("kept", "known"))
    ledger.close(ended)
    assert heard(ledger, [HERE] * 5 + [f"192.0.2.{n}" for n in range(2, 9)]) == 8
    assert ledger.is_open(kept)
    assert ledger.attempt(RIGHT, "known", HERE).session
    assert heard(ledger, [HERE] * 7, "known") == 5


def test_a_session_ends_after_its_time(ledger, wait):
    session = ledger.attempt(RIGHT, "", HERE).session
    wait(SESSION_SECONDS - 1)
    assert ledger.is_open(session)
    wait(2)
    assert not ledger.is_open(session)


def test_the_password_alone_does_not_give_the_key_and_is_not_stored(ledger, tmp_path):
    assert ledger.key != Ledger(tmp_path / "elsewhere", RIGHT).key
    ledger.attempt(WRONG, "", HERE)
    stored = (tmp_path / "access" / "access.sqlite").read_bytes()
    assert not [each for each in (RIGHT, WRONG, ledger.key) if each in stored]
    assert (tmp_path / "access").stat().st_mode & 0o077 == 0


def test_a_file_that_cannot_be_written_keeps_sessions_and_judges_no_guess(ledger, monkeypatch):
    session, connect = ledger.attempt(RIGHT, "", HERE).session, sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda f, **_: connect(f"file:{f}?mode=ro", uri=True))
    assert ledger.is_open(session)
    for guess in (RIGHT, WRONG):
        with pytest.raises(LedgerError, match="free space"):
            ledger.attempt(guess, "", HERE)
