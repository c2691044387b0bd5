"""The actors that stand beside a report's own: the other agent, and an earlier version."""

from dataclasses import replace

from core.errors import InputError
from core.report.document.wishes import Earlier
from core.report.view import View, opening_view
from core.study.model import Study


def partner_view(study: Study, view: View) -> View:
    """The other agent, with the same bounds on the inputs that both see, and on the same run."""
    others = [name for name in study.actors if name != view.agent]
    if len(others) != 1:
        raise InputError("Side by side needs a study with two agents. Report on one agent.")
    own = opening_view(study, others[0], view.study)
    names = (each.name for each in study.actors[view.agent].signature.inputs)
    bounds = dict(zip(names, view.box, strict=True))
    pairs = zip(study.actors[own.agent].signature.inputs, own.box, strict=True)
    box = tuple(bounds.get(e.name, kept) if e.kind == "voltage" else kept for e, kept in pairs)
    return replace(own.selecting(step=view.step, span=view.span), box=box, run=view.run)


def earlier_actor(study: Study, agent: str, name: str) -> Earlier:
    """The study's agent of that name, or its only one."""
    if agent not in study.actors and len(study.actors) != 1:
        raise InputError(f"{name} has no agent {agent!r} to compare with. Choose another.")
    return Earlier(name, study.actors.get(agent) or next(iter(study.actors.values())))
