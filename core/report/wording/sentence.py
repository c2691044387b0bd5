"""The sentence on top. Each claim holds on the whole domain, unless it names a part of it."""

import numpy as np

from core.arrays import Floats
from core.report.wording.amounts import Amounts
from core.report.wording.approximation import by_rules
from core.report.wording.axes import candidate_axes, input_phrase, voltage_inputs
from core.report.wording.choices import choices
from core.report.wording.direction import clearest_signs, direction, on_equal_voltages
from core.report.wording.landscape import Landscape
from core.report.wording.names import output_name
from core.report.wording.numbers import listed, percent, span
from core.report.wording.shape import dead_band, saturation, trend
from core.tree.model import OPEN, Tree
from core.tree.survey import survey

_NOTICEABLE_INFLUENCE, _DOMINANT_INFLUENCE = 0.02, 0.75


def summary(tree: Tree, output: int = 0, agent: str = "actor") -> str:
    """What the tree does, in a few short sentences. An attacker or defender is called so."""
    several = len(tree.signature.outputs) > 1
    subject = f"For {output_name(tree.signature, output)}, the" if several else "The"
    subject += f" {agent if agent.lower() in ('attacker', 'defender') else 'actor'}"
    if not tree.complete:
        sentences = _partial(tree, output)
    elif not np.isfinite(survey(tree).low[0, output]):
        sentences = ["The conditions leave only a border of the domain. Loosen them."]
    elif tree.approximation:
        sentences = by_rules(tree, output, subject)
    elif tree.signature.categories:
        sentences = choices(tree, subject)
    else:
        sentences = _behaviour(Amounts(tree, output), subject)
    return " ".join(filter(None, sentences)).replace("p.u..", "p.u.")


def _partial(tree: Tree, output: int) -> list[str]:
    measured, signature = survey(tree), tree.signature
    share = measured.shares[tree.kinds == OPEN].sum()
    name = output_name(signature, output) if len(signature.outputs) > 1 else "the output"
    bounds = span(measured.low[0, output], measured.high[0, output], signature.meaning.unit)
    return [
        f"Partial tree: {percent(share, measured.exact)} of the domain is not built yet.",
        "" if signature.categories else f"Outer bounds on {name}: {bounds}.",
        "Narrow the domain to see all of it.",
    ]


def _behaviour(action: Amounts, subject: str) -> list[str]:
    if steady := action.steady(subject):
        return [steady, action.beyond_device()]
    tree, cells, strengths = action.tree, survey(action.tree).regions, _influences(action)
    axes = [] if cells is None else candidate_axes(Landscape(tree, action.output, cells), strengths)
    signs = clearest_signs(axes, action) if action.has_both_signs else None
    sentences = [direction(subject, signs, action), on_equal_voltages(signs, action)]
    sentences.append(_dependence(tree, strengths, signs.axis.name if signs else ""))
    if axes:
        axis = signs.axis if signs else axes[0]
        named = signs is not None and signs.crosses
        sentences += [dead_band(axis, action), saturation(axis, action, named), trend(axis, action)]
    return [*sentences, action.beyond_device()]


def _influences(action: Amounts) -> Floats:
    """Per input, the mean size of the action's slope, times the width of its range."""
    tree, output, measured = action.tree, action.output, survey(action.tree)
    weights = measured.shares[tree.leaf_nodes]
    if action.curved:
        ends = np.array([each[tree.leaf_nodes, output] for each in (measured.low, measured.high)])
        ends = np.nan_to_num(ends - tree.squash.offset[output]) / tree.squash.scale[output]
        ends = ends.clip(-1 + 1e-15, 1 - 1e-15)
        run = np.arctanh(ends[1]) - np.arctanh(ends[0])
        weights = weights * np.divide(ends[1] - ends[0], run, out=np.zeros_like(run), where=run > 0)
    return weights @ np.abs(tree.maps[:, output, :-1]) * np.ptp(tree.domain.box, axis=1)


def _dependence(tree: Tree, strengths: Floats, mentioned: str) -> str:
    """Names the inputs besides voltage that matter, such as the actor's own last setpoint."""
    voltages, shares = voltage_inputs(tree), strengths / (strengths.sum() or 1)
    order = [i for i in np.argsort(-shares).tolist() if not voltages[i]]
    names = [input_phrase(tree, i) for i in order if shares[i] > _NOTICEABLE_INFLUENCE]
    if not names or len(strengths) == 1:
        return ""
    # An input along which the action goes up and down has much slope, yet may decide little.
    if shares[order[0]] > _DOMINANT_INFLUENCE and mentioned in ("", names[0]):
        return f"It depends mostly on {'that input' if mentioned else names[0]}."
    others = [name for name in names if name != mentioned]
    also = "also " if shares[voltages].any() or mentioned else ""
    return f"It {also}depends on {listed(others)}." if others else ""
