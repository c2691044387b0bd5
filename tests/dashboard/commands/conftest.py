import json
from typing import NamedTuple

import pytest

from core.actor.writer import save_actor
from dashboard.cli import main
from tests.nets import random_actor


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)


@pytest.fixture
def voltleaf(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Run(main(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture
def actor(tmp_path):
    """The actor that is saved as actor.onnx."""
    actor = random_actor([2, 6, 6, 1])
    save_actor(actor, tmp_path / "actor.onnx")
    return actor
