"""Normalisers that are saved apart from the actor: VecNormalize pickles and npz statistics."""

import io
import re
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from core.actor.chain import Chain
from core.actor.source import Source
from core.errors import InputError
from core.limits import PARAMETERS, check_archive, check_parameters
from core.pickles import Record, numpy_array, read_pickle

_VEC_NORMALIZE = "stable_baselines3.common.vec_env.vec_normalize.VecNormalize"
_IN_NAME = re.compile(r"[._-]?vec_?norm(ali[sz]e)?(?!.*vec_?norm)", re.IGNORECASE)


def read_normalizer(
    given: str | Path | bytes | Chain, epsilon: float = 1e-8, clip_obs: float = 10.0
) -> Chain | None:
    """The steps from raw observations to the network's inputs; None if there are none.

    A hARL dump holds neither `epsilon` nor `clip_obs`; these are hARL's defaults.
    """
    if isinstance(given, Chain):
        return given
    data = given if isinstance(given, bytes) else Source.from_path(given).data
    if data.startswith(b"PK"):
        return _statistics(read_npz(io.BytesIO(data)), epsilon, clip_obs)
    record = read_pickle(data) if data.startswith(b"\x80") else None
    if not isinstance(record, Record) or record.name != _VEC_NORMALIZE:
        raise _not_a_normalizer()
    state = record.state
    if not state["norm_obs"]:
        return None
    if isinstance(state["obs_rms"], dict):
        raise InputError("The normalizer is for Dict observations; Voltleaf reads a single Box.")
    mean, variance = (numpy_array(state["obs_rms"].state[key]) for key in ("mean", "var"))
    return _clipped(mean, variance, *(numpy_array(state[key]) for key in ("epsilon", "clip_obs")))


def normalizer_beside(source: Source) -> str | None:
    """The name of a VecNormalize file near a zip, unless it is named after another zip."""
    others = {Path(name).stem for name in source.neighbours("*.zip")} - {source.stem}
    for name in source.neighbours("*.pkl"):
        owner, found = _IN_NAME.subn("", Path(name).stem)
        if found and not {owner.strip("._-"), Path(name).stem} & others:
            return name
    # RL Zoo keeps it in a folder named after the environment, also for best_model.zip.
    for name in source.neighbours("*/vecnormalize.pkl"):
        folder = Path(name).parent.name
        if folder == source.stem or folder in others:
            return name
    return None


def read_npz(stream: io.BytesIO) -> dict[str, Any]:
    archive = ZipFile(stream)
    check_archive(archive, 8 * PARAMETERS)
    arrays = {}
    for name in filter(lambda name: name.endswith(".npy"), archive.namelist()):
        with archive.open(name) as member:
            np.lib.format.read_magic(member)
            check_parameters(*np.lib.format.read_array_header_1_0(member)[0])
            member.seek(0)
            arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
    return arrays


def _statistics(arrays: dict[str, Any], epsilon: float, clip_obs: float) -> Chain:
    if arrays.keys() == {"mean", "std"}:
        mean, spread = arrays["mean"].ravel(), arrays["std"].ravel().astype(np.float64)
        return Chain.start(mean.size).standardize(mean, spread**2, 0.0)
    if arrays.keys() != {"mean", "var", "count"}:
        raise _not_a_normalizer()
    if arrays["mean"].ndim == 0:
        raise InputError(
            "The normalizer holds the statistics of the objective, which hARL saves under the "
            "same tag after those of the observations. Give the earlier dump."
        )
    return _clipped(arrays["mean"], arrays["var"], epsilon, clip_obs)


def _clipped(mean: Any, variance: Any, epsilon: Any, limit: Any) -> Chain:
    chain = Chain.start(mean.size).standardize(mean.ravel(), variance.ravel(), epsilon)
    return chain.activate(-limit, limit)


def _not_a_normalizer() -> InputError:
    return InputError(
        "The normalizer is not a VecNormalize pickle, a hARL dump (mean, var, count) or an npz "
        'with mean and std. Give one of these, or "none".'
    )
