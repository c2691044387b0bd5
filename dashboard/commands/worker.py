"""voltleaf worker"""

from dashboard.commands.frame import Outcome


def worker() -> Outcome:
    """Run the dashboard's jobs, which come from the Redis at REDIS_URL.

    VOLTLEAF_JOBS run at once. VOLTLEAF_SECRET, or else VOLTLEAF_PASSWORD, must be the server's.
    """
    from dashboard.jobs import settings
    from dashboard.jobs.worker import join, run

    limit, board, edition = settings.job_limit(), join(), settings.edition()
    return Outcome(
        [f"This worker runs {limit} at once, with code {edition} (Ctrl+C stops it)"],
        {"jobs": limit, "code": edition},
        afterwards=lambda: run(board, limit),
    )
