"""Joins what a file holds with what the user states. Neither overrules the other."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from core.actor.chain import Chain
from core.actor.network import Actor
from core.actor.options import Options, contradiction, numbers, spelled
from core.actor.signature import Meaning, Signature
from core.actor.source import Reading
from core.arrays import Floats
from core.errors import InputError, MissingOptions

_ANSWERS = {
    "activation": "relu, leaky_relu:SLOPE, prelu, relu6 or hardtanh",
    "squash": "none, tanh, clip or argmax",
    "action_range": "the lowest and highest action, for tanh and clip",
    "normalizer": 'its file, or "none" if the actor was trained on raw inputs',
}


def settle(reading: Reading, options: Options, normalizer: Chain | None) -> Actor:
    """Return the actor, or raise `MissingOptions` with everything that is still open."""
    held = _output_kind(reading.chain)
    _check_squash(reading, options, held)
    _ask_what_is_missing(reading, options, held)
    if options.activation is not None and "activation" not in reading.silent:
        _check_activation(reading.chain, options)
    chain = _with_output(reading, options, held)
    actor = chain.finish()
    if normalizer:
        if normalizer.width != actor.input_count:
            raise InputError(
                f"The normalizer is for {normalizer.width} inputs, but the actor has "
                f"{actor.input_count}. Give the one that was saved with this actor."
            )
        actor = normalizer.then(chain).finish()
    signature = reading.signature or _with_input_ranges(actor.signature, reading)
    if len(signature.categories) != len(actor.signature.categories):
        signature = replace(actor.signature, inputs=signature.inputs)
    meaning = _meaning(signature.meaning, options)
    if meaning.step_limit and not signature.meaning.step_limit:
        if actor.squash.kind == "argmax":
            raise contradiction("step_limit", meaning.step_limit, "a choice among categories")
        actor = Chain.of(actor).activate(-meaning.step_limit, meaning.step_limit).finish()
    if reading.signature is None or options.action_range is not None or options.step_limit:
        signature = _with_output_ranges(signature, actor, options)
    return replace(actor, signature=_named(replace(signature, meaning=meaning), options))


def _output_kind(chain: Chain) -> str:
    if chain.tail:
        return "tanh" if chain.tail in ("Tanh", "Sigmoid") else chain.tail.lower()
    return "clip" if np.isfinite(chain.finish().limits).all() else "none"


def _check_squash(reading: Reading, options: Options, held: str) -> None:
    allowed = [None, "argmax" if held == "softmax" else held]
    if reading.signature and reading.signature.meaning.step_limit and held == "clip":
        allowed.append("none")  # the clip is the step limit, not a squash
    if options.squash not in allowed and (reading.whole or held != "none"):
        raise contradiction("squash", options.squash, f"the output {held}")


def _ask_what_is_missing(reading: Reading, options: Options, held: str) -> None:
    silent = dict(reading.silent)
    if held == "softmax":
        silent["squash"] = "the network ends in Softmax, which has a tree only with argmax"
    elif held == "none" and not reading.whole:
        if options.action_range is not None:
            silent.setdefault("squash", "the network does not say how its output meets the range")
        needs_range = options.squash == "tanh" or (
            options.squash == "clip" and not options.step_limit
        )
        if needs_range or ("squash" in silent and options.squash is None):
            silent.setdefault("action_range", "the file holds no action range")
    missing = tuple(name for name in _ANSWERS if name in silent and getattr(options, name) is None)
    if missing:
        asks = [f"State {spelled(name)}: {_ANSWERS[name]}; {silent[name]}." for name in missing]
        raise MissingOptions(" ".join(["The file does not hold the whole policy.", *asks]), missing)


def _check_activation(chain: Chain, options: Options) -> None:
    low, high, leak = options.hidden_activation()
    hidden = chain.layers if chain.pending.ndim == 2 else chain.layers[:-1]
    for index, layer in enumerate(hidden):
        clips_input = index == 0 and np.count_nonzero(layer.weight) == layer.weight.shape[1]
        if (clips_input and layer.low.any()) or np.isinf([layer.low, layer.high]).all():
            continue
        slope_fits = layer.leak.any() if np.isnan(leak) else np.allclose(layer.leak, leak)
        if not (slope_fits and (layer.low == low).all() and (layer.high == high).all()):
            held = f"another activation in layer {index + 1}"
            raise contradiction("activation", options.activation, held)


def _with_output(reading: Reading, options: Options, held: str) -> Chain:
    chain = reading.chain
    if "argmax" in (held, options.squash):
        if options.action_range is not None:
            raise contradiction("action_range", options.action_range, "a choice among categories")
        return chain if held == "argmax" else chain.argmax()
    ranges = options.ranges(chain.width)
    if ranges is None:
        return chain
    if held == "none":
        if options.squash == "tanh":
            return chain.tanh().unscale(*ranges.T)
        return chain.activate(*ranges.T) if options.squash == "clip" else chain
    limits = chain.finish().limits
    spans = [limits]
    if held == "tanh":  # a clip before the tanh keeps the action short of its range
        spans.append(chain.shift[:, None] + np.abs(chain.pending)[:, None] * [-1, 1])
        if not (reading.whole or reading.signature) and (spans[1] == [-1, 1]).all():
            return chain.unscale(*ranges.T)
    if not any(np.allclose(ranges, span, rtol=1e-6, atol=1e-7 * np.ptp(span)) for span in spans):
        raise contradiction("action_range", ranges.tolist(), spans[-1].tolist())
    return chain


def _with_input_ranges(signature: Signature, reading: Reading) -> Signature:
    if not reading.input_ranges:
        return signature
    pairs = zip(signature.inputs, reading.input_ranges, strict=True)
    return replace(signature, inputs=tuple(replace(each, range=span) for each, span in pairs))


def _with_output_ranges(signature: Signature, actor: Actor, options: Options) -> Signature:
    if actor.squash.kind == "argmax":
        return signature
    spans: Floats | None = options.ranges(actor.output_count)
    if spans is None and actor.squash.kind == "tanh":
        spans = np.array(actor.squash.offset)[:, None] + np.outer(actor.squash.scale, [-1, 1])
    spans = actor.limits if spans is None else spans
    if options.step_limit:
        spans = np.clip(spans, -float(options.step_limit), float(options.step_limit))
    outputs = tuple(
        replace(output, range=tuple(span.tolist())) if np.isfinite(span).all() else output
        for output, span in zip(signature.outputs, spans, strict=True)
    )
    return replace(signature, outputs=outputs)


def _meaning(held: Meaning, options: Options) -> Meaning:
    stated: dict[str, Any] = {name: getattr(options, name) for name in asdict(held)}
    if options.step_limit is not None:
        if "setpoint" in (options.mode, held.mode):
            raise InputError(f"{spelled('step_limit')} is for steps, but the mode is setpoint.")
        stated["step_limit"] = numbers("step_limit", options.step_limit).item()
        stated["mode"] = options.mode or "step"
    if options.device_limit is not None:
        limit = numbers("device_limit", options.device_limit).ravel().tolist()
        if len(limit) not in (1, 2):
            raise InputError(f"device_limit is {limit}; give one number, or a (low, high) pair.")
        stated["device_limit"] = tuple(limit) if len(limit) == 2 else (-limit[0], limit[0])
    stated = {name: value for name, value in stated.items() if value is not None}
    for name, value in stated.items():
        if getattr(held, name) not in (None, value):
            raise contradiction(name, value, getattr(held, name))
    return replace(held, **stated)


def _named(signature: Signature, options: Options) -> Signature:
    kinds = options.input_kinds
    if isinstance(kinds, str):
        kinds = [kinds] * len(signature.inputs)
    inputs = _set_each(signature.inputs, "name", options.input_names, "input_names")
    inputs = _set_each(inputs, "kind", kinds, "input_kinds")
    for before, after in zip(signature.inputs, inputs, strict=True):
        if before.kind not in ("unknown", after.kind):
            raise contradiction("input_kinds", after.kind, f"{before.kind} for {before.name}")
    outputs = _set_each(signature.outputs, "name", options.output_names, "output_names")
    return replace(signature, inputs=inputs, outputs=outputs)


def _set_each(signals: tuple[Any, ...], field: str, values: Any, option: str) -> tuple[Any, ...]:
    if values is None:
        return signals
    values = [values] if isinstance(values, str) else list(values)
    if len(values) != len(signals):
        raise InputError(f"{spelled(option)} has {len(values)} entries; give {len(signals)}.")
    pairs = zip(signals, values, strict=True)
    return tuple(replace(signal, **{field: value}) for signal, value in pairs)
