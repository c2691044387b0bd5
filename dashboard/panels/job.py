"""A job's progress and its cancel button, for any page."""

from dataclasses import dataclass
from typing import Any

from dash import Dash, Input, Output, State, dcc, html, no_update
from dash.development.base_component import Component

from dashboard.jobs.queue import Jobs

_POLL_MS = 400


@dataclass(frozen=True)
class JobBar:
    """Put a job's id into the store `job` to follow it.

    The store `live` then gets what the job reports, and `done` gets the id once it has a result.
    A failure or a cancel is shown in the bar. Only the visitor who started the job can cancel it.
    """

    name: str

    @property
    def job(self) -> str:
        return f"{self.name}-job"

    @property
    def live(self) -> str:
        return f"{self.name}-live"

    @property
    def done(self) -> str:
        return f"{self.name}-done"

    def layout(self, job: str | None = None) -> Component:
        name = self.name
        parts = [
            html.Progress(id=f"{name}-progress", max="1"),
            html.Span(id=f"{name}-message", role="status"),
            html.Button("Cancel", id=f"{name}-cancel"),
            html.Button("Store again", id=f"{name}-again", className="again", hidden=True),
            dcc.Store(id=f"{name}-retried"),
            dcc.Interval(id=f"{name}-poll", interval=_POLL_MS, disabled=True),
            dcc.Store(id=self.job, data=job),
            dcc.Store(id=self.live),
            dcc.Store(id=self.done),
        ]
        return html.Div(parts, id=f"{name}-bar", className="job", hidden=True)

    def register(self, app: Dash, jobs: Jobs) -> None:
        name = self.name
        jobs.resume()
        # A callback of its own, since a poll supersedes any earlier call of the same callback.
        cancel = Input(f"{name}-cancel", "n_clicks"), State(self.job, "data")
        app.callback(*cancel, prevent_initial_call=True)(lambda _, job: jobs.cancel(job))

        @app.callback(
            Output(f"{name}-retried", "data"),
            Input(f"{name}-again", "n_clicks"),
            State(self.job, "data"),
            prevent_initial_call=True,
        )
        def store_again(clicks: int, job: str) -> int:
            jobs.store_again(job)
            return clicks

        @app.callback(
            Output(f"{name}-bar", "hidden"),
            Output(f"{name}-bar", "className"),
            Output(f"{name}-progress", "value"),
            Output(f"{name}-message", "children"),
            Output(f"{name}-poll", "disabled"),
            Output(f"{name}-cancel", "hidden"),
            Output(f"{name}-again", "hidden"),
            Output(self.live, "data"),
            Output(self.done, "data"),
            Input(self.job, "data"),
            Input(f"{name}-poll", "n_intervals"),
            Input(f"{name}-retried", "data"),
            State(self.live, "data"),
            State(self.done, "data"),
        )
        def follow(job: str | None, _: int, __: int, live: Any, done: str | None) -> Any:
            if not job:
                return True, "job", None, "", True, True, True, no_update, no_update
            status = jobs.status(job)
            foreign = not (status.ended or jobs.is_mine(job))
            return (
                status.state == "done",
                f"job {status.state}",
                None if status.share is None else str(status.share),
                status.message + " · Only whoever started it can cancel it." * foreign,
                status.ended,
                status.ended or foreign,
                not status.unstored,
                no_update if status.live in (None, live) else status.live,
                job if status.state == "done" and job != done else no_update,
            )
