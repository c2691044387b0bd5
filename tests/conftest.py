from pathlib import Path

import pytest

SPECIMENS = Path(__file__).resolve().parents[2] / "shared" / "specimens"


@pytest.fixture(scope="session")
def specimens():
    if not SPECIMENS.is_dir():
        pytest.skip("the specimen files (../shared/specimens) are not beside this checkout")
    return SPECIMENS
