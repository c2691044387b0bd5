"""Checks a network against a VNN-LIB file."""

from pathlib import Path

from core.actor.network import Actor
from core.errors import InputError
from core.formula.vnnlib import MAX_BYTES, parse_vnnlib
from core.limits import check_file_size
from core.proof.decide import DEFAULT_SECONDS, Progress, budget_of, decide
from core.proof.result import Result
from core.proof.search.conditions import TRUE, as_stored
from core.proof.search.network import Network
from core.proof.search.points import PointQuestion


def check_vnnlib(
    actor: Actor,
    path: str | Path,
    seconds: float | None = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> Result:
    """Proven is VNN-LIB's unsat, and violated its sat. For an argmax actor, Y_j are the scores."""
    budget = budget_of(seconds, progress)
    if not isinstance(actor, Actor):
        raise InputError("check_vnnlib takes an Actor; make one with core.load_actor(...).")
    check_file_size(path, MAX_BYTES)
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if actor.squash.kind == "argmax":
        actor = Actor.of(*actor.layers)
    model, inputs = Network(actor), actor.input_count
    questions = [
        PointQuestion(model, box, TRUE, as_stored(unsafe, inputs, actor.squash))
        for box, unsafe in parse_vnnlib(text, inputs, actor.output_count)
    ]
    return decide(questions, f"The unsafe case of {Path(path).name} never occurs.", budget, 0)
