"""`core.check` with the search for the worst case left out, or free of its wall-clock limit."""

from unittest.mock import patch

import core


def quickly(*arguments, **options):
    with patch("core.proof.check.WORST_SECONDS", 0):
        return core.check(*arguments, **options)


def patiently(*arguments, **options):
    with patch("core.proof.check.WORST_SECONDS", 60):
        return core.check(*arguments, **options)
