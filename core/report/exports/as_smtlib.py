"""SMT-LIB 2 in linear real arithmetic: assertions that tie the actions to the inputs."""

from collections.abc import Iterator
from fractions import Fraction

from core.report.exports.about import about, wrapped
from core.report.exports.program import walls
from core.tree.model import ACTION, IN_OPEN_BRANCH, OPEN, SPLIT, Tree

_USE = (
    "Input i is obs_i, and rule is the number of the rule that applies. The assertions hold "
    "only in the domain. To prove a claim, append its negation and (check-sat): unsat proves it.",
    "Numbers are the tree's own, as exact fractions. The arithmetic here does not round, so a "
    "point within rounding of a border may get the rule on its other side.",
)


def write(tree: Tree) -> bytes:
    stem = "value" if tree.squash.kind == "tanh" else "act"
    outputs = [f"{stem}_{index}" for index in range(len(tree.signature.outputs))]
    inputs = [f"obs_{index}" for index in range(len(tree.signature.inputs))]
    lines = [
        *(f"; {line}" for line in wrapped([*about(tree), *_USE, *_notes(tree)])),
        "(set-logic QF_LRA)",
        *(f"(declare-const {name} Real)" for name in [*inputs, *outputs, "rule"]),
        *_domain(tree),
        # One definition for each node, children first, keeps the nesting flat at any depth.
        *(
            f"(define-fun node_{node} () Bool {_node(tree, node, outputs)})"
            for node in reversed(range(tree.node_count))
        ),
        "(assert node_0)\n",
    ]
    return "\n".join(lines).encode()


def _notes(tree: Tree) -> Iterator[str]:
    if tree.squash.kind == "tanh":
        yield "BEFORE TANH: value_i is not the action, since linear arithmetic has no tanh."
        for i, offset in enumerate(tree.squash.offset):
            yield f"Output {i} = {offset} + {tree.squash.scale[i]} * tanh(value_{i})"
    else:
        yield "Output i is act_i."
    if not tree.complete:
        yield "In an open branch, rule is -2 and the outputs can take any value."


def _domain(tree: Tree) -> Iterator[str]:
    for index, (low, high) in enumerate(tree.domain.box.tolist()):
        # The decimal 0.8 lies just below the double 0.8, and a claim may be written with either.
        least = min(Fraction(low), Fraction(repr(low)))
        most = max(Fraction(high), Fraction(repr(high)))
        yield f"(assert (<= {_number(least)} obs_{index} {_number(most)}))"
    for row, margin, strict in walls(tree):
        value = _affine(row)
        yield f"(assert (< {value} 0))" if strict else f"(assert (<= {value} {_number(margin)}))"


def _node(tree: Tree, node: int, outputs: list[str]) -> str:
    kind, slot = int(tree.kinds[node]), int(tree.slots[node])
    if kind == SPLIT:
        no, yes = tree.children(node)
        return f"(ite (> {_affine(tree.tests[slot].tolist())} 0) node_{yes} node_{no})"
    if kind == ACTION:
        pairs = zip(outputs, tree.maps[slot].tolist(), strict=True)
        return f"(and (= rule {slot}) {' '.join(f'(= {n} {_affine(row)})' for n, row in pairs)})"
    return f"(= rule {_number(IN_OPEN_BRANCH)})" if kind == OPEN else "false"


def _affine(row: list[float]) -> str:
    terms = [f"(* {_number(weight)} obs_{i})" for i, weight in enumerate(row[:-1]) if weight]
    return f"(+ {' '.join(terms)} {_number(row[-1])})" if terms else _number(row[-1])


def _number(value: float | Fraction) -> str:
    top, bottom = value.as_integer_ratio()
    signed = f"(- {-top})" if top < 0 else str(top)
    return signed if bottom == 1 else f"(/ {signed} {bottom})"
