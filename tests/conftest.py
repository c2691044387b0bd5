from pathlib import Path

import pytest

SPECIMENS = Path(__file__).resolve().parents[2] / "shared" / "specimens"


@pytest.fixture(scope="session")
def specimens():
    if not SPECIMENS.is_dir():
        pytest.skip("the specimen files (../shared/specimens) are not beside this checkout")
    return SPECIMENS


@pytest.fixture(scope="session", autouse=True)
def default_workspace(tmp_path_factory):
    """No test, and no process that one starts, touches the user's own workspace or jobs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("VOLTLEAF_JOB_FOLDER", str(tmp_path_factory.mktemp("jobs")))
        patch.delenv("REDIS_URL", raising=False)
        for name in ("HOST", "JOBS", "PASSWORD", "PROXIES", "SECRET", "WORKSPACE"):
            patch.delenv(f"VOLTLEAF_{name}", raising=False)
        yield
