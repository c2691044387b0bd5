from dataclasses import replace

from core.actor.load import load_actor
from core.actor.network import Actor, Layer
from core.actor.signature import Input
from core.report.wording.preview import preview

# 10·(V − 1) + the second input
ACTOR = Actor.of(Layer.of([[10.0, 1.0]], [-10.0]))


def with_inputs(*inputs, **meaning):
    actor = load_actor(ACTOR, **meaning)
    return replace(actor, signature=replace(actor.signature, inputs=inputs))


def test_preview_follows_the_stated_meaning_and_warns_of_a_backward_sign():
    inputs = Input("V", kind="voltage"), Input("Q", kind="other", range=(0.0, 0.2))
    right = preview(with_inputs(*inputs, sign="absorbs", step_limit=0.5, unit="Mvar"))
    assert [does for _, does in right.rows] == [
        "raises Q by 0.4 Mvar",
        "lowers Q by 0.1 Mvar",
        "lowers Q by 0.5 Mvar",
    ]
    assert "Q = 0.1" in right.basis
    assert not right.caution
    backwards = with_inputs(*inputs, sign="injects", mode="setpoint")
    assert "Unless it is an attacker, check the sign" in preview(backwards).caution
    assert preview(backwards, "defender of Attack study").caution.endswith("off. Check the sign.")
    assert not preview(backwards, "attacker of Duel: a regulating defender").caution
    assert preview(with_inputs(*inputs)).rows[0] == ("At 0.95 p.u.", "output −0.4")


def test_inputs_that_cannot_be_per_unit_get_no_preview():
    inputs = Input("U", kind="voltage", unit="kV"), Input("angle", range=(-3.0, 3.0))
    assert preview(with_inputs(*inputs)).rows == ()
