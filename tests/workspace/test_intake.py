import io
import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from core.actor.writer import actor_bytes
from core.errors import InputError
from core.study.folder import load_study
from core.workspace import Workspace
from core.workspace.intake import keep, understand
from core.workspace.staging import KEPT_SECONDS, Batch, sweep
from tests.logs import make_store
from tests.nets import random_actor

ACTOR = random_actor([2, 8, 1], output="tanh")
POINTS = np.random.default_rng(0).uniform(0.9, 1.1, (20, 2))
LOG = b"time,V4,V5\n2024-01-31 00:00,1.0,1.01\n2024-01-31 00:15,0.99,1.02\n"


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path / "space")


@pytest.fixture
def batch(space):
    return Batch(space.folder, "a" * 32)


def add(batch, name, data):
    batch.receive(name, len(data), io.BytesIO(data))


def read(batch, **options):
    return understand(batch.uploads(), lambda upload, role: options)


@pytest.mark.parametrize("name", ["../../a.csv", "/a.csv", "C:\\a.csv", "..", "names", "Süd.CSV"])
def test_name_of_an_upload_is_only_a_label(batch, space, tmp_path, name):
    add(batch, name, LOG)
    (upload,) = batch.uploads()
    assert (upload.name, upload.read()) == (name, LOG)
    assert upload.path.parent == space.folder / "incoming" / ("a" * 32)
    batch.discard()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_uploads_that_are_too_large_cut_short_or_twins_are_refused(batch, space):
    add(batch, "a.csv", LOG)
    for name, size, cause in [
        ("a.onnx", 10**9 + 1, "too large"),
        ("b.csv", 3 * 10**9, "too large"),
        ("b.csv", len(LOG) + 1, "broke off"),
        ("a.csv", len(LOG), "waiting already"),
    ]:
        with pytest.raises(InputError, match=cause):
            batch.receive(name, size, io.BytesIO(LOG))
    assert [each.name for each in batch.uploads()] == ["a.csv"]
    assert not list(space.folder.rglob("*.part"))
    with pytest.raises(InputError, match="no import"):
        Batch(space.folder, "../files")


def test_only_forgotten_imports_are_swept_up(batch, space):
    old = Batch(space.folder, "b" * 32)
    for each in (batch, old):
        add(each, "a.csv", LOG)
    folder = old.uploads()[0].path.parent
    os.utime(folder, (0, folder.stat().st_mtime - KEPT_SECONDS - 1))
    sweep(space.folder)
    assert (len(batch.uploads()), folder.exists()) == (1, False)


def test_actor_waits_for_its_data_file_and_is_paired_with_the_log(batch, space, tmp_path):
    keywords = {"save_as_external_data": True, "location": "a.onnx.data", "size_threshold": 0}
    onnx.save(onnx.load_from_string(actor_bytes(ACTOR)), tmp_path / "a.onnx", **keywords)
    add(batch, "a.onnx", (tmp_path / "a.onnx").read_bytes())
    add(batch, "May.csv", LOG)
    assert "a.onnx.data" in read(batch)[0].error
    with pytest.raises(InputError, match=r"a\.onnx"):
        keep(space, read(batch))
    assert space.items() == []
    add(batch, "a.onnx.data", (tmp_path / "a.onnx.data").read_bytes())
    (item,) = keep(space, read(batch))
    study = space.study(item.id)
    assert (study.title, len(study.log.steps)) == ("a with May", 2)
    np.testing.assert_allclose(study.actors["a"].predict(POINTS), ACTOR.predict(POINTS))


def test_normaliser_that_came_along_is_neither_assumed_nor_ignored(batch):
    statistics = io.BytesIO()
    np.savez(statistics, mean=[1.0, 1.0], std=[0.5, 0.25])
    add(batch, "a.onnx", actor_bytes(ACTOR))
    add(batch, "stats.npz", statistics.getvalue())
    assert read(batch)[0].missing == ("normalizer",)
    actor = read(batch, normalizer="stats.npz")[0].study.actors["a"]
    np.testing.assert_allclose(actor.predict(POINTS), ACTOR.predict((POINTS - 1) / [0.5, 0.25]))


def test_store_is_read_with_its_wal_file(batch, space, tmp_path):
    running = make_store(tmp_path / "c.db", ACTOR, [("sac_actor", actor_bytes(ACTOR))])
    add(batch, "Run 1.db-wal", (tmp_path / "c.db-wal").read_bytes())
    assert "belongs to is not here" in read(batch)[0].error
    add(batch, "Run 1.db", (tmp_path / "c.db").read_bytes())
    running.close()
    (item,) = keep(space, read(batch))
    study = space.study(item.id)
    assert (list(study.actors), len(study.log.steps)) == (["defender"], 24)


def test_name_of_a_pandapower_table_still_says_what_it_holds(batch):
    table = b";0;1\n0;1.0;0.99\n1;1.0;0.98\n"
    for name in ("vm_pu.csv", "p_mw.csv"):
        add(batch, name, table)
    files = {each.upload.name: each for each in read(batch)}
    assert list(files["vm_pu.csv"].study.log.voltages) == ["V0", "V1"]
    assert files["p_mw.csv"].error.startswith("By its name")


def test_dropped_study_folder_is_kept_with_its_checkpoints(batch, space):
    folder = Path(__file__).parents[2] / "assets" / "studies" / "hunting"
    for path in sorted(folder.rglob("*.*")):
        add(batch, path.relative_to(folder).as_posix(), path.read_bytes())
    (item,) = keep(space, read(batch))
    study, original = space.study(item.id), load_study(folder)
    assert (study.story, study.grid_json) == (original.story, original.grid_json)
    assert study.actors["defender"].digest == original.actors["defender"].digest
    assert space.extras(item.id) == space.extras(space.import_files([folder]).id) != {}
