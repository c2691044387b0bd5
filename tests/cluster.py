"""A Redis server and workers of the tests' own. `python -m tests.cluster` is such a worker."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import redis

from tests.dashboard.processes import free_port
from tests.jobs import EDITION, eventually

PASSWORD = "se@cret/of#redis"


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, {}
        self.port = free_port()
        url = f"redis://:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/1"
        self.environment = {"REDIS_URL": url, "VOLTLEAF_SECRET": "known to the whole team"}
        self.client = redis.Redis.from_url(url, retry=None)
        self.start_redis()

    def start_redis(self):
        options = {"bind": "127.0.0.1", "port": self.port, "requirepass": PASSWORD, "save": ""}
        command = [text for name, value in options.items() for text in (f"--{name}", str(value))]
        self.redis = subprocess.Popen(
            ["redis-server", *command], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        eventually(self._answers)

    def _answers(self):
        assert self.redis.poll() is None
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def stop_redis(self):
        self.redis.kill()
        self.redis.wait()

    def start_worker(self, name):
        """It has its own folders, and is never told of the server's."""
        home = self.folder / name
        home.mkdir(exist_ok=True)
        own = {"XDG_DATA_HOME": home / "data", "PYTHONPATH": Path(__file__).parents[1]}
        with (home / "log").open("a") as log:
            self.workers[name] = subprocess.Popen(
                [sys.executable, "-m", "tests.cluster"],
                cwd=home,
                env=os.environ | self.environment | own | {"VOLTLEAF_JOBS": "1"},
                stdout=log,
                stderr=log,
            )

    def kill_worker(self, name):
        self.workers[name].kill()
        self.workers.pop(name).wait()

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*/log"))

    def close(self):
        for name in list(self.workers):
            self.kill_worker(name)
        self.stop_redis()


if __name__ == "__main__":
    from dashboard.cli import main
    from dashboard.jobs import settings

    settings.edition_on_disk = lambda: EDITION
    sys.exit(main(["worker"]))
