"""What the environment says about jobs."""

import os

from core.errors import InputError


def redis_url() -> str:
    return os.environ.get("REDIS_URL", "").strip()


def job_limit() -> int:
    stated = os.environ.get("VOLTLEAF_JOBS", "").strip() or "2"
    if not stated.isdecimal():
        raise InputError(f"VOLTLEAF_JOBS is {stated!r}; give a whole number, such as 2.")
    return max(int(stated), 1)
