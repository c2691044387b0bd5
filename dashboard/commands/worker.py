"""voltleaf worker"""

from dashboard.commands.frame import Outcome


def worker() -> Outcome:
    """Run the dashboard's jobs, which come from the Redis at REDIS_URL.

    VOLTLEAF_JOBS run at once. VOLTLEAF_SECRET, or else VOLTLEAF_PASSWORD, must be the server's.
    """
    from dashboard.jobs import settings
    from dashboard.jobs.worker import join, run

    limit, board, edition = settings.job_limit(), join(), settings.edition()
    lines = [f"This worker runs {limit} at once, with code {edition} (Ctrl+C stops it)"]
    if not settings.stated_secret():
        lines.append(
            "VOLTLEAF_SECRET is not set, so it serves only a server with the same cache folder and "
            "no password. For any other, give both the same VOLTLEAF_SECRET."
        )
    return Outcome(lines, {"jobs": limit, "code": edition}, afterwards=lambda: run(board, limit))
