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
    """No test, and no process that one starts, touches the user's own workspace or settings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        for name in ("REDIS_URL", "VOLTLEAF_PASSWORD", "VOLTLEAF_PROXIES", "VOLTLEAF_SECRET"):
            patch.delenv(name, raising=False)
        yield
