"""Sentences for a comparison of two actors."""

from collections import Counter
from collections.abc import Sequence

from core.actor.signature import Signature
from core.proof.compare import Comparison, Difference, Share
from core.proof.compare.comparison import TIGHT_WITHIN
from core.proof.flips import Flip
from core.report.wording.findings import closed, does, place_text
from core.report.wording.names import output_name
from core.report.wording.numbers import counted, listed, number, percent, round_up

CHANGE_WORDS = {
    "broken": "now violated",
    "repaired": "now proven",
    "unchanged": "unchanged",
    "unknown": "unknown",
}


def is_tight(difference: Difference) -> bool:
    return difference.upper_bound - difference.max_difference <= TIGHT_WITHIN


def difference_sentence(signature: Signature, comparison: Comparison, output: int) -> str:
    """The largest change, where it lies, and its proven bound."""
    found = comparison.outputs[output]
    return f"{_largest(signature, found, output)} {_bound(signature, found)}".strip()


def _largest(signature: Signature, found: Difference, output: int) -> str:
    of = f" of {output_name(signature, output)}" * (len(signature.outputs) > 1)
    if found.upper_bound == 0:
        return f"The action{of} is the same everywhere in this domain, proven."
    if found.max_difference == 0:
        return f"No difference{of} was found."
    place = closed(f"with {place_text(signature, found.at)}")
    if signature.categories:
        lead = f"The choice changed, for example {place}"
    else:
        size = number(found.max_difference, signature.meaning.unit)
        if float(f"{found.max_difference:.4g}") > round_up(found.upper_bound, 6):
            # Rounded to four digits, it would pass the bound that follows it.
            size = number(round(found.max_difference, 6), signature.meaning.unit, 12)
        lead = f"The largest change{of}{'' if is_tight(found) else ' found'} is {size}, {place}"
    return f"{lead} {then_and_now(signature, found.first, found.second)}"


def then_and_now(signature: Signature, before: float, after: float) -> str:
    then, now = does(signature, before), does(signature, after)
    return f"There the earlier actor {then}, and the later one {now}."


def _bound(signature: Signature, found: Difference) -> str:
    if found.upper_bound == 0 or (signature.categories and found.max_difference):
        return ""
    if signature.categories:
        same = "Proven: the choices agree, except where two values tie up to rounding."
        return "Whether any choice differs is unknown." if found.upper_bound >= 1 else same
    # One more in the last digit, since rounding up forgives a little.
    bound = number(round_up(found.upper_bound + 1e-12, 6), signature.meaning.unit, 12)
    text = f"Proven: it is nowhere more than {bound}."
    return text if is_tight(found) else f"{text} The true largest change lies between the two."


def shares_sentence(
    signature: Signature, threshold: float, domain: Share, log: Share | None
) -> str:
    lead = f"The action changed by more than {number(threshold, signature.meaning.unit)}"
    if signature.categories:
        lead = "The choice changed"
    text = f"{lead} on {percent(domain.value, domain.exact)} of the domain"
    if log is None or not log.points:
        return f"{text}."
    steps = f"{round(log.value * log.points):,} of the {counted(log.points, 'logged step')} in it"
    return f"{text}, and at {steps} ({percent(log.value)})."


def flips_sentence(flips: Sequence[Flip]) -> str:
    counts: Counter[str] = Counter(each.change for each in flips)
    if not flips:
        return "No property was checked."
    if counts["unchanged"] == len(flips):
        return f"No verdict changed among {counted(len(flips), 'property', 'properties')}."
    parts = [
        f"{counts[change]} {'is' if counts[change] == 1 else 'are'} {words}"
        for change, words in CHANGE_WORDS.items()
        if change in counts
    ]
    return f"Of {counted(len(flips), 'property', 'properties')}, {listed(parts)}."
