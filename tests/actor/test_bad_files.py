"""Damaged, oversized and code-carrying files get a refusal, and nothing else happens."""

import io
import pickle
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import save as save_safetensors

from core import limits
from core.actor.load import load_actor, read_actor
from core.actor.readers.tensors import strided
from core.actor.writer import actor_bytes
from core.errors import InputError
from core.pickles import numpy_array, read_pickle
from tests.actor.test_sb3 import SAC, make, zipped
from tests.actor.test_torch_files import FORMATS, PLAIN, mlp, saved
from tests.nets import random_actor

pytestmark = pytest.mark.filterwarnings("ignore")


class Touch:
    """Creates a file when the ordinary unpickler loads it."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def members_of(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def zip_of(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_no_file_runs_code(tmp_path):
    marker, net = tmp_path / "ran", mlp(3, 4, 1)
    payload = pickle.dumps(Touch(marker))
    model = make(SAC)
    model.policy_kwargs["activation_fn"] = Touch(marker)
    script = members_of(FORMATS["scripted"](net))
    code = next(name for name in script if name.endswith("linear.py"))
    line = f"open({str(marker)!r}, 'w')\n    return".encode()
    for data in (
        payload,
        saved(Touch(marker)),
        zipped(model, tmp_path).read_bytes(),
        zip_of(script | {"archive/data.pkl": payload}),
        zip_of(script | {code: script[code].replace(b"return", line)}),
    ):
        with pytest.raises(InputError):
            read_actor(data, "actor")
    with pytest.raises(InputError):
        load_actor(net, normalizer=payload)
    assert read_actor(saved({"actor": net, "note": Touch(marker)}), "a.pt").shape == "3-4-1"
    assert not marker.exists()
    pickle.loads(payload)
    assert marker.exists()


@pytest.mark.parametrize("protocol", range(6))
def test_pickles_give_their_plain_data(protocol):
    plain = {"names": ["bus 4", "Süd"], (1, 2): (None, True, -(2**70), 0.5), "raw": b"\xff\x00"}
    array = np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3))
    data, *numbers = read_pickle(pickle.dumps([plain, array, np.float32(2)], protocol))
    assert data == plain
    assert [numpy_array(each).tolist() for each in numbers] == [array.tolist(), 2]


def test_pickle_that_multiplies_its_parts_is_refused():
    text = b"X" + (10**5).to_bytes(4, "little") + b"a" * 10**5
    with pytest.raises(InputError, match="repeats"):
        read_pickle(b"\x80\x04" + text + b"\x94" + b"h\x00h\x00\x93" * 10**5 + b".")


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3, 10])):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([1, 1, 1, 0, 8])] = rng.randbytes(rng.choice([1, 1, 1, 0]))
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data)


@pytest.mark.parametrize(
    "form", ["pickled", "before 1.6", "scripted", "pt2", "onnx", "own", "safetensors", "sb3"]
)
def test_fuzzed_files_load_or_are_refused(form, tmp_path):
    makers = FORMATS | {
        "own": lambda _: actor_bytes(random_actor([2, 3, 1], output="tanh")),
        "safetensors": lambda net: save_safetensors(net.state_dict()),
        "sb3": lambda _: zipped(make(SAC), tmp_path).read_bytes(),
    }
    data, rng, refusals = makers[form](mlp(3, 4, 1)), random.Random(form), 0
    members = members_of(data) if data.startswith(b"PK") else {}
    parsed = [name for name in members if name.endswith((".pkl", ".py", ".json")) or name == "data"]
    for _ in range(200):
        if parsed and rng.random() < 0.8:  # inside the zip, or its checksum would catch it all
            name = rng.choice(parsed)
            damaged = zip_of(members | {name: mutated(members[name], rng)})
        else:
            damaged = mutated(data, rng)
        try:
            read_actor(damaged, "actor", **(PLAIN if form == "safetensors" else {}))
        except InputError:
            refusals += 1
    assert refusals > 20


def test_fuzzed_pickles_load_or_are_refused():
    rng, loaded = random.Random(0), 0
    for protocol in [*range(6)] * 500:
        data = pickle.dumps([np.ones(2), {"a": (1, {2})}, Touch("x")], protocol)
        with suppress(InputError):
            content = read_pickle(mutated(data, rng))
            loaded += 1
            numpy_array(content[0] if isinstance(content, list) and content else content)
    assert 0 < loaded < 3000


@pytest.mark.parametrize(
    ("offset", "shape", "strides"),
    [(0, [5], [1]), (4, [1], [1]), (-1, [1], [1]), (3, [4], [-1]), (0, [5], [2**62])],
)
def test_tensors_cannot_reach_outside_their_storage(offset, shape, strides):
    with pytest.raises(InputError, match="outside its data"):
        strided(bytes(16), "Float", offset, shape, strides)


def test_sizes_past_the_limits_are_refused_unread(tmp_path):
    with (tmp_path / "big.pt").open("wb") as sparse:
        sparse.truncate(limits.ACTOR_BYTES + 1)
    with pytest.raises(InputError, match="too large"):
        load_actor(tmp_path / "big.pt")
    limits.check_file_size(tmp_path / "big.pt")  # a log may be this large
    data = bytearray(zip_of({"archive/data.pkl": b"."}))
    size_at = data.index(b"PK\x01\x02") + 24
    data[size_at : size_at + 4] = (2 * limits.GB).to_bytes(4, "little")
    with pytest.raises(InputError, match="unpacked archive is too large"):
        read_actor(data, "a.pt")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty file"),
        (b"time,V4\n0,1.0\n", "not an actor file"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"PK\x03\x04", "damaged"),
    ],
)
def test_other_files_are_told_apart(data, words):
    with pytest.raises(InputError, match=rf"^upload\.bin: .*{words}"):
        read_actor(data, "upload.bin")


def test_missing_path_and_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load_actor(tmp_path / "a.onnx")
    with pytest.raises(InputError, match="is not a file"):
        load_actor(tmp_path)
