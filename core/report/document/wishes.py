"""What the user asks of a report, and what only its caller knows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from core.actor.network import Actor
from core.errors import InputError
from core.proof.properties import Property

if TYPE_CHECKING:
    from core.grid.scenario import Scenario

# In the report's order. The first page and the provenance are always there.
SECTIONS = {
    "rules": "Readable rules",
    "tree": "Decision tree",
    "regions": "Regions and surface",
    "log": "Time series and voltage quality",
    "strategies": "Hidden strategies",
    "properties": "Properties",
    "loop": "Closed loop",
    "comparison": "Comparison",
    "approvals": "Approval history",
    "notes": "Notes",
}
# The closed loop takes seconds of power flows.
USUAL_SECTIONS = tuple(name for name in SECTIONS if name != "loop")
MOST_NOTE_CHARACTERS = 20_000
PROOF_SECONDS = 6.0


class Earlier(NamedTuple):
    name: str
    actor: Actor


class Approval(NamedTuple):
    when: str
    rules: str
    what: str
    remark: str = ""


@dataclass(frozen=True)
class Wishes:
    """`properties` and `approvals` are per agent; an agent without a list gets the default one.

    `against` is held against the first agent. `seconds` is the budget of each proof. `files` are
    names with their SHA-256, and `command` is the words that make the report again.
    """

    sections: tuple[str, ...] = USUAL_SECTIONS
    properties: Mapping[str, Sequence[Property]] = field(default_factory=dict)
    notes: str = ""
    against: Earlier | None = None
    scenario: "Callable[[], Scenario] | None" = None
    approvals: Mapping[str, Sequence[Approval]] = field(default_factory=dict)
    seconds: float = PROOF_SECONDS
    files: Sequence[tuple[str, str]] = ()
    command: Sequence[str] = ()
    command_note: str = ""

    def __post_init__(self) -> None:
        if len(self.notes) > MOST_NOTE_CHARACTERS:
            raise InputError(f"Notes may have {MOST_NOTE_CHARACTERS:,} characters. Shorten them.")
        if not 0 < self.seconds < float("inf"):
            raise InputError(f"A proof's time is {self.seconds} s; give a positive number.")


def read_sections(names: Iterable[str]) -> tuple[str, ...]:
    """In the report's order. "all", "usual" and "none" stand for several."""
    groups = {"all": tuple(SECTIONS), "usual": USUAL_SECTIONS, "none": (), "": ()}
    asked = [each for name in names for each in groups.get(name.strip(), (name.strip(),))]
    if unknown := [name for name in asked if name not in SECTIONS]:
        raise InputError(
            f"There is no section {unknown[0][:40]!r}. Choose from {', '.join(SECTIONS)}; "
            "or all, usual or none."
        )
    return tuple(name for name in SECTIONS if name in asked)
