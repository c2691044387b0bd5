import json
import os
import subprocess
import sys
from pathlib import Path

from tests.dashboard.processes import fetch, running

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_outside_the_checkout_with_its_assets_and_studies(tmp_path):
    def python(*arguments, **settings):
        run = subprocess.run([sys.executable, *arguments], capture_output=True, **settings)
        assert run.returncode == 0, run.stderr.decode()
        return run.stdout.decode()

    python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    site, wheel = tmp_path / "site", next(tmp_path.glob("*.whl"))
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "-t", site, wheel)
    apart = {"PYTHONPATH": site, "XDG_CACHE_HOME": tmp_path / "cache"}
    outside = {"cwd": tmp_path, "env": os.environ | apart}
    voltleaf = site / "bin" / "voltleaf"

    where = "import core, dashboard.locations as l; print(core.__file__, l.STUDIES, sep='\\n')"
    assert all(Path(p).is_relative_to(site) for p in python("-c", where, **outside).splitlines())
    data = [*ROOT.glob("core/report/templates/*"), *ROOT.glob("core/grid/scenarios/*")]
    assert all((site / path.relative_to(ROOT)).is_file() for path in data)
    # Kernels are cached per installation, so a command that builds a tree would compile them anew.
    assert "Replay of defender: The log agrees" in python(voltleaf, "log", "duel", **outside)

    sheet = next((ROOT / "assets").glob("*.css"))
    serve = [sys.executable, voltleaf, "duel", "--port", "0", "--no-browser", "--json"]
    with running(serve, **outside) as process:
        port = json.loads(process.stdout.readline())["port"]
        assert fetch(port, f"/assets/{sheet.name}") == (200, sheet.read_bytes())
