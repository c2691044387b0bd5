"""What every export says about its tree."""

from collections.abc import Iterable, Iterator
from importlib.metadata import version
from textwrap import wrap

from core.report import wording
from core.report.wording.approximation import BLURRED, unlisted_note
from core.tree.model import OUTSIDE, Tree

# Persian and Indic words need these two invisible characters.
_JOINERS = "\u200c\u200d"


def one_line(text: str) -> str:
    """Without line breaks, control codes or the marks that reorder text."""
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() or each in _JOINERS else " " if each.isspace() else "?"
        for each in text
    )


def wrapped(texts: Iterable[str], width: int = 96) -> list[str]:
    return [
        line
        for text in texts
        for line in wrap(one_line(text), width, subsequent_indent="  ", break_on_hyphens=False)
    ]


def standing(tree: Tree) -> str:
    """Exact, approximate or partial."""
    unit = f" {tree.signature.meaning.unit or ''}".rstrip()
    label = "EDITED by an operator, and so APPROXIMATE" if tree.edited else "APPROXIMATE"
    if tree.edited and tree.signature.categories:
        return f"{label}: it may choose differently from the actor."
    if tree.approximation and tree.signature.categories:
        bound = f"a share of at most {float(tree.error_bound)!r} of the domain"
        return f"{label}: it chooses differently from the actor on {bound}."
    if tree.approximation:
        bound = f"{float(tree.error_bound)!r}{unit}"
        return f"{label}: within {bound} of the actor at every point of the domain."
    equal = f"it equals the actor up to a rounding error of {1.1 * tree.tolerance:.2g}{unit}"
    if tree.signature.categories:
        equal = "it chooses as the actor does, but where two choices tie within rounding"
    if tree.complete:
        return f"Exact: in the domain, {equal}."
    branches = wording.counted(tree.open_count, "open branch", "open branches")
    return f"PARTIAL: it has no answer in {branches}. Elsewhere in the domain, {equal}."


def _typed(tree: Tree, action: float | str) -> str:
    choices = tree.signature.categories
    return f"choice {action:g}" if choices and not isinstance(action, str) else str(action)


def _edits(tree: Tree) -> Iterator[str]:
    if tree.has_unlisted_overrides:
        yield unlisted_note(tree)
    for number, each in enumerate(tree.overrides, start=1):
        pairs = zip(tree.signature.outputs, each.actions, strict=False)
        actions = "; ".join(f"{output.name}: {_typed(tree, action)}" for output, action in pairs)
        yield f"Override {number}: where {each.where}, {actions}{BLURRED * each.simplified}"
    if tree.overrides[1:]:
        yield "Where overrides overlap, the later one holds."
    typed = [action for each in tree.overrides for action in each.actions]
    if not tree.signature.categories and any(isinstance(action, str) for action in typed):
        yield "An override's formula stops at the actuator's limits."


def about(tree: Tree) -> list[str]:
    """Lines of plain text. None starts with a user's words, so none is a spreadsheet formula."""
    signature = tree.signature
    rules = wording.counted(tree.leaf_count, "rule")
    lines = [
        f"Decision tree with {rules}, written by Voltleaf {version('voltleaf')}",
        standing(tree),
        *_edits(tree),
        f"Actor: {tree.origin.shape}",
        f"SHA-256 of its function: {tree.origin.digest}",
    ]
    for index, (low, high) in enumerate(tree.domain.box.tolist()):
        bounds = f"from {low!r} to {high!r}" if low < high else f"fixed at {low!r}"
        lines.append(f"Input {index}: {wording.input_title(signature.inputs[index])}, {bounds}")
    lines += [f"Only where: {text}" for text in tree.domain.conditions]
    excluded = ", and that includes its outside leaves" if (tree.kinds == OUTSIDE).any() else ""
    lines.append(f"The tree has no answer outside this domain{excluded}.")
    for index, each in enumerate(signature.outputs):
        names = ", ".join(dict.fromkeys(filter(None, [each.label, each.name])))
        role = ", the number of the chosen action" if signature.categories else ""
        lines.append(f"Output {index}: {names}{role}")
    lines += [f"Choice {index}: {name}" for index, name in enumerate(signature.categories)]
    lines += [f"{label}: {text}" for label, text in wording.meaning_facts(signature.meaning)]
    if signature.meaning.step_limit or signature.meaning.device_limit:
        lines.append("The tree gives what the actor asks for; the device must apply these limits.")
    return [one_line(line) for line in lines]
