"""The board that workers share. Whoever else can write to Redis cannot make them run anything."""

import hashlib
import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import accumulate
from typing import Any
from urllib.parse import quote

import redis
from celery import Celery
from kombu.exceptions import KombuError

from core.caching import cached_property
from core.errors import InputError
from dashboard.jobs import settings
from dashboard.jobs.board import Board
from dashboard.jobs.folder import KEPT_SECONDS

TASK = "voltleaf.attend"
# A job or a worker counts as dead after this long without a beat.
LEASE_SECONDS = 3
_SIGNATURE_BYTES = 32
# The library's own words could quote the address, and so its password.
_TROUBLES = (
    (redis.AuthenticationError, "Redis refuses the password in REDIS_URL"),
    (redis.OutOfMemoryError, "Redis is out of memory"),
    (redis.ResponseError, "Redis refuses the request; its own log says why"),
    (Exception, "Redis does not answer at REDIS_URL"),
)
_ABSENCES = (
    'No worker is running. Start one with "voltleaf worker"',
    "The workers have another secret than this server. Give all the same VOLTLEAF_SECRET",
    "The workers run other code than this server. Give all the same Voltleaf and Python, "
    "and restart them",
)


class Unavailable(OSError):
    def __init__(self, reason: str) -> None:
        super().__init__(None, reason)


@contextmanager
def _in_own_words() -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, KombuError, OSError) as error:
        raise Unavailable(next(why for kind, why in _TROUBLES if isinstance(error, kind))) from None


class RedisBoard(Board):
    """One hash holds a job and its parts, whose ids are the job's with more after a dot.

    Keys and Celery's queue are named by the secret and the code, so only like meets like.
    """

    def __init__(self, url: str, secret: str, edition: str) -> None:
        self._redis, self._url = settings.redis_client(url), url
        # Slow, since whoever reads Redis can try guesses at the secret.
        self._key = hashlib.scrypt(secret.encode(), salt=b"voltleaf jobs", n=2**14, r=8, p=1)
        team = f"voltleaf:{hmac.digest(self._key, b'team', 'sha256').hex()[:12]}"
        self._prefix = f"{team}:{edition}"
        self._rolls = [f"{each}:workers" for each in ("voltleaf", team, self._prefix)]
        self.queue = f"{self._prefix}:queue"

    def _call(self, command: str, *arguments: Any, **options: Any) -> Any:
        with _in_own_words():
            return getattr(self._redis, command)(*arguments, **options)

    def _hash(self, job: str) -> str:
        return f"{self._prefix}:job:{job.partition('.')[0]}"

    def _signature(self, job: str, name: str, data: bytes) -> bytes:
        """It covers the place too, so that one part's result cannot pass for another's."""
        signer = hmac.new(self._key, f"{self._prefix} {job} {name}\n".encode(), "sha256")
        signer.update(data)
        return signer.digest()

    def write(self, job: str, name: str, data: bytes = b"") -> None:
        signed = self._signature(job, name, data) + data
        if self._call("hset", self._hash(job), f"{job}/{name}", signed):
            self._call("expire", self._hash(job), KEPT_SECONDS)

    def read(self, job: str, name: str) -> bytes | None:
        if (signed := self._call("hget", self._hash(job), f"{job}/{name}")) is None:
            return None
        data = signed[_SIGNATURE_BYTES:]
        if not hmac.compare_digest(signed[:_SIGNATURE_BYTES], self._signature(job, name, data)):
            raise InputError(
                "This job was altered in Redis by something other than Voltleaf, so it was "
                "stopped. Check who can write to Redis."
            )
        return data

    def has(self, job: str, name: str) -> bool:
        return bool(self._call("hexists", self._hash(job), f"{job}/{name}"))

    def drop(self, job: str, *names: str) -> None:
        self._call("hdel", self._hash(job), *(f"{job}/{name}" for name in names))

    def _life(self, job: str) -> str:
        return f"{self._prefix}:life:{job}"

    def _lease(self, key: str) -> None:
        self._call("set", key, 1, ex=LEASE_SECONDS)

    def beat(self, job: str) -> None:
        self._lease(self._life(job))
        self.write(job, "taken")  # again, in case Redis has restarted

    def is_alive(self, job: str) -> bool:
        return self._call("exists", self._life(job)) and not self.has(job, "exited")

    def is_waiting(self, job: str) -> bool:
        return job in self.waiting(job)

    def waiting(self, job: str) -> set[str]:
        """Those in the job's family that have an order, and that nobody has taken."""
        fields = {each.decode(errors="replace") for each in self._call("hkeys", self._hash(job))}
        ordered = (each.removesuffix("/order") for each in fields if each.endswith("/order"))
        return {each for each in ordered if f"{each}/taken" not in fields}

    def is_cancelled(self, job: str) -> bool:
        """A part ends with whatever it is a part of."""
        family = accumulate(job.split("."), lambda whole, part: f"{whole}.{part}")
        return any(self._call("hmget", self._hash(job), [f"{each}/cancel" for each in family]))

    def claim(self, job: str) -> bool:
        """Of all who try, one gets the job."""
        if self.is_cancelled(job) or not self.is_waiting(job):
            return False
        self._lease(self._life(job))
        return bool(self._call("hsetnx", self._hash(job), f"{job}/taken", 1))

    def release(self, job: str) -> None:
        self._call("unlink", self._hash(job))
        self.write(job, "cancel")

    def announce_worker(self) -> None:
        for roll in self._rolls:
            self._lease(roll)

    def require_worker(self) -> None:
        for present, absence in zip(self._call("mget", self._rolls), _ABSENCES, strict=True):
            if not present:
                raise Unavailable(absence)

    def has_tickets(self) -> bool:
        return bool(self._call("llen", self.queue))

    def send_ticket(self, job: str, patience: float) -> None:
        """A ticket only names the job, so one too many does no harm."""
        # A connection of its own, since a pool's may be shared with the parent of a fork.
        with _in_own_words(), self.celery.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            options = {"connection": connection, "retry": False}
            # A new job goes before the waiting parts of others, which their own job can do.
            self.celery.send_task(TASK, (job, patience), priority=3 * ("." in job), **options)

    @cached_property
    def celery(self) -> Celery:
        stated = self._redis.connection_pool.connection_kwargs
        app = Celery("voltleaf", set_as_current=False)
        app.conf.update(
            **_broker(self._url, stated),
            task_default_queue=self.queue,
            accept_content=["json"],
            task_ignore_result=True,
            worker_enable_remote_control=False,
            # A busy worker holds no ticket that another could take.
            task_acks_late=True,
            worker_prefetch_multiplier=1,
            worker_enable_prefetch_count_reduction=False,
            # Whoever waits for a job replaces its lost ticket, within seconds.
            broker_transport_options={"ack_emulation": False, **settings.TIMEOUTS},
            worker_cancel_long_running_tasks_on_connection_loss=False,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
        )
        return app


def _broker(url: str, stated: dict[str, Any]) -> dict[str, Any]:
    """The same server, as Celery spells it. Unlike Celery's default, TLS checks the certificate."""
    login = ":".join(quote(stated.get(name) or "", safe="") for name in ("username", "password"))
    login, database = f"{login}@" * (login != ":"), stated.get("db", 0)
    if "path" in stated:
        address = f"redis+socket://{login}{stated['path']}?virtual_host={database}"
    else:
        host = stated.get("host", "localhost")
        host = f"[{host}]" if ":" in host else host
        address = f"redis://{login}{host}:{stated.get('port', 6379)}/{database}"
    tls = {"ssl_cert_reqs": "required"} | {k: v for k, v in stated.items() if k.startswith("ssl_")}
    return {
        "broker_read_url": address,
        "broker_write_url": address,
        "broker_use_ssl": url.startswith("rediss:") and tls,
    }


_board = cache(RedisBoard)


def connected() -> RedisBoard:
    if not (url := settings.redis_url()):
        raise InputError(
            "REDIS_URL is not set. Give the server and its workers the same one. "
            "A server without it runs its jobs itself, and needs no worker."
        )
    return _board(url, settings.secret(), settings.edition())
