"""`python -m dashboard` is the `voltleaf` command."""

from dashboard.cli import run

run()
