"""Jobs as threads of the test's own process, which has torch and pandapower loaded already."""

from threading import Event, Thread

from dashboard.jobs.queue import Jobs
from dashboard.jobs.status import Status


class HeldJobs:
    """A job ends only after `release()`, so that a test can look at what it reports live."""

    def __init__(self, monkeypatch):
        self.statuses, self.results, self.released = {}, {}, Event()
        monkeypatch.setattr(Jobs, "start", self.start)
        monkeypatch.setattr(Jobs, "status", self.statuses.get)
        monkeypatch.setattr(Jobs, "result", self.results.get)
        monkeypatch.setattr(Jobs, "resume", lambda _: 0)
        monkeypatch.setattr(Jobs, "is_mine", self.statuses.__contains__)

    def release(self):
        self.released.set()

    def start(self, work, *arguments, keep=lambda result: result):
        job, self.released = f"job{len(self.statuses)}", Event()
        self.statuses[job] = Status("queued")

        def report(message, share=None, live=None):
            self.statuses[job] = Status("running", message, share, live or self.statuses[job].live)

        def run():
            result = work(report, *arguments)
            self.released.wait()
            self.results[job] = keep(result)
            self.statuses[job] = Status("done")

        Thread(target=run, daemon=True).start()
        return job
