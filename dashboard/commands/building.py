"""From a command line's actor and domain to its tree, and the answer that describes it."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from time import perf_counter
from typing import Any

from core.actor.signature import Input, Range
from core.errors import InputError
from core.report import wording
from core.report.explanation import Explanation, explained
from core.report.trees import Built
from core.report.view import View, checked, opening_view
from core.study.model import Study
from core.tree.build import build_tree
from core.tree.compiling import DIMENSIONS
from core.tree.warmup import warm_up
from dashboard.commands.frame import Outcome, Status, progress
from dashboard.commands.options import TreeOptions, each_range, read_range

_MOST_RULES = 40


def read_box(texts: list[str], inputs: Sequence[Input], own: Sequence[Range]) -> tuple[Range, ...]:
    """The box that the --box options describe. Inputs that they leave out keep `own`."""
    parts = [text.rpartition("=") for text in each_range(texts)]
    plain = [read_range("--box", bounds) for name, _, bounds in parts if not name]
    names = [each.name for each in inputs]
    if len(plain) == len(inputs):
        box = plain
    elif len(plain) <= 1:
        keeps = [not plain or (each.kind == "other" and each.range) for each in inputs]
        if plain and all(keeps):
            raise InputError(f"No input is a voltage. Give a --box for each of {', '.join(names)}.")
        box = [bounds if kept else plain[0] for bounds, kept in zip(own, keeps, strict=True)]
    else:
        raise InputError(
            f"--box gives {len(plain)} ranges, but the actor has "
            f"{wording.counted(len(inputs), 'input')} ({', '.join(names)}). "
            "Give one range for all voltages, or one for each input."
        )
    places = {known: i for i, name in enumerate(names) for known in (name, f"obs_{i}")}
    for name, _, bounds in filter(lambda part: part[0], parts):
        if name.strip() not in places:
            raise InputError(f"--box names no input with {name!r}; they are {', '.join(names)}.")
        box[places[name.strip()]] = read_range("--box", bounds)
    return tuple(box)


def requested_view(study: Study, agent: str | None, options: TreeOptions) -> View:
    if not study.actors:
        raise InputError("That is a log, not an actor. Give an actor's file, or use voltleaf log.")
    view = opening_view(study, agent)
    inputs = study.actors[view.agent].signature.inputs
    box = read_box(options.box or [], inputs, view.box)
    return replace(view, box=box, conditions=tuple(options.where or ()))


def build(study: Study, view: View, options: TreeOptions) -> Explanation:
    actor = study.actors[checked(study, view).agent]
    free = sum(low < high for low, high in view.box)
    kernels = [max(each for each in DIMENSIONS if each <= max(free, min(DIMENSIONS)))]
    with progress("Loading the engine"):
        warm_up(kernels)
    with progress("Building the tree") as advance:
        start = perf_counter()
        tree = build_tree(
            actor,
            view.box,
            view.conditions,
            options.max_leaves,
            options.seconds,
            options.engine,
            progress=lambda leaves: advance(leaves, None),
        )
        seconds = perf_counter() - start
    with progress("Finding the rules") if view.within else nullcontext():
        return explained(study, view, actor, Built(tree, seconds))


def rule_lines(shown: Explanation) -> list[str]:
    """A simplified tree's rules, the largest first."""
    tree, lines = shown.tree, []
    nodes = sorted(tree.leaf_nodes.tolist(), key=lambda node: -shown.survey.shares[node])
    for node in nodes[:_MOST_RULES]:
        cards = [wording.card(tree, node, output) for output in range(shown.actor.output_count)]
        where = " and ".join(cards[0].conditions) or "anywhere in the domain"
        lines.append(f"{cards[0].title}: if {where} then {', '.join(c.formula for c in cards)}")
    more = len(nodes) - _MOST_RULES
    return lines + [f"… and {more:,} smaller ones; -o rules.csv writes all."] * (more > 0)


def described(shown: Explanation, **more: Any) -> Outcome:
    """The sentence, the domain and the small print. `more` joins the data."""
    tree, view = shown.tree, shown.view
    outputs = range(shown.actor.output_count)
    trees = dict.fromkeys([shown.exact, tree])
    sentences = [wording.summary(each, output, view.agent) for each in trees for output in outputs]
    lines = [
        *dict.fromkeys(sentences),
        "",
        *(f"{label}: {text}" for label, text in wording.domain_facts(tree)),
        wording.small_print(tree, shown.seconds),
        *filter(None, [shown.refusal]),
    ]
    if tree.approximation:
        lines += ["", *rule_lines(shown)]
    if more.get("file"):
        lines.append(f"Wrote {more['file']}")
    data = {
        "summary": " ".join(dict.fromkeys(sentences)),
        "complete": tree.complete,
        "leaf_count": tree.leaf_count,
        "node_count": tree.node_count,
        "open_count": tree.open_count,
        "depth": tree.depth,
        "tolerance": tree.tolerance,
        "approximate": tree.approximation is not None,
        "error_bound": tree.error_bound,
        "seconds": shown.seconds,
        "inputs": [each.name for each in tree.signature.inputs],
        "box": view.box,
        "where": view.conditions,
        "actor": {"name": view.agent, "shape": shown.actor.shape, "sha256": shown.actor.digest},
    }
    return Outcome(lines, data | more, Status.DONE if tree.complete else Status.INCOMPLETE)
