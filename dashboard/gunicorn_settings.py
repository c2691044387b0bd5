"""gunicorn's settings for the Procfile."""

from typing import Any

from core.errors import InputError
from dashboard.loopback import require_loopback

worker_class = "gthread"
threads = 4
preload_app = False
# The first start compiles the engine, which can starve the worker's heartbeat.
timeout = 300
control_socket_disable = True
# The address of a view on 100 inputs is longer than the default allows.
limit_request_line = 0


def on_starting(arbiter: Any) -> None:
    """Runs before any socket is opened, and sees --bind wherever it was set."""
    try:
        for address in arbiter.cfg.address:
            require_loopback(address[0] if isinstance(address, tuple) else str(address))
    except InputError as error:
        arbiter.log.error(error)
        raise SystemExit(2) from error
