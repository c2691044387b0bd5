import core
from core.actor.network import Actor, Layer
from core.report.wording.changes import difference_sentence


def test_the_largest_change_is_never_rounded_past_its_bound():
    before, after = (Actor.of(Layer.of([[slope]])) for slope in (0.0, 2.99984))
    sentence = difference_sentence(before.signature, core.compare(before, after, [(0, 1)]), 0)
    assert "The largest change is 2.99984," in sentence
