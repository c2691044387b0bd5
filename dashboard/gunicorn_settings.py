"""gunicorn's settings for the Procfile."""

import os
from typing import Any
from urllib.parse import quote

from gunicorn.glogging import Logger

from core.errors import InputError
from dashboard.access.settings import Access, stated_password
from dashboard.jobs import settings as job_settings
from dashboard.jobs.status import without_ids

_host = os.environ.get("VOLTLEAF_HOST") or ("0.0.0.0" if stated_password() else "127.0.0.1")
_port = os.environ.get("PORT") or 8050
bind = f"[{_host.strip('[]')}]:{_port}" if ":" in _host else f"{_host}:{_port}"
workers = int(os.environ.get("WEB_CONCURRENCY") or 2)
worker_class = "gthread"
# Uploads, and questions that wait for the first compile, must leave one for the health check.
threads = 32
# A kept connection ties its user to one worker, and a whole team can end up on the same one.
keepalive = 0
preload_app = False
# The first start compiles the engine, which can starve the worker's heartbeat.
timeout = 300
control_socket_disable = True
# The address of a view on 100 inputs is longer than the default allows, also as a Referer.
limit_request_line = 0
limit_request_field_size = 2**16
accesslog = "-"
# Neither the query nor the Referer: they hold a user's view, and the ids of jobs.
access_log_format = '%(t)s %(p)s %(h)s "%(m)s %(U)s" %(s)s %(B)s bytes %(M)s ms'
# The workers fill the cores already.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class RequestLog(Logger):
    def atoms(self, *request: Any) -> dict[str, Any]:
        """A path can neither start a line of its own nor give away an id."""
        atoms = super().atoms(*request)
        path = quote(atoms["U"] or "", encoding="latin-1", errors="replace")
        return atoms | {"U": without_ids(path)[:200]}


logger_class = RequestLog


def on_starting(arbiter: Any) -> None:
    """Runs before any socket is opened, and sees --bind wherever it was set."""
    try:
        job_settings.check()
        access = Access.from_environment()
        for address in arbiter.cfg.address:
            access.check_address(address[0] if isinstance(address, tuple) else str(address))
    except InputError as error:
        arbiter.log.error(error)
        raise SystemExit(2) from error
    if not access.password:
        arbiter.log.warning(
            "VOLTLEAF_PASSWORD is not set, so Voltleaf listens on loopback and answers this "
            "machine only. Set it to serve a team."
        )
