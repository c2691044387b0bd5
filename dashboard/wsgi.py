"""The dashboard for a WSGI server. VOLTLEAF_WORKSPACE names the workspace's folder."""

import os
from pathlib import Path

from dashboard.server import create_server, warm_in_background

_workspace = os.environ.get("VOLTLEAF_WORKSPACE")
application = create_server(workspace=Path(_workspace) if _workspace else None)
# gunicorn_settings.py keeps preloading off, so this thread starts in each worker, after the fork.
warm_in_background()
# Dash lists its scripts during the first request, and meanwhile refuses them to any other. A
# worker's first requests can be just those, for a page that another worker sent.
application.test_client().get("/health")
