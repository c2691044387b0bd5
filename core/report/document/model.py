"""A report's content, free of any format. Every string is plain text, except a drawing's SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from core.report.figures.style import Figure

Tone = Literal["", "lead", "small", "heading", "code", "caution", "alarm"]
TONES: dict[str, Tone] = {"violated": "alarm", "unknown": "caution", "not checked": "caution"}


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class Facts:
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Row:
    """A cell may have several lines. `tone` colours the first cell.

    `region` is the corners that light up in the table's plot; empty where the slice misses them.
    """

    cells: Sequence[str]
    tone: Tone = ""
    selected: bool = False
    region: Sequence[Sequence[float]] = ()


@dataclass(frozen=True)
class Table:
    """`widths` are the columns' shares. Paper takes only the first `printed` rows, and says so."""

    head: Sequence[str]
    widths: Sequence[float]
    rows: Sequence[Row]
    plot: str = ""
    printed: int | None = None


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    figure: Figure
    wide: bool = False


@dataclass(frozen=True)
class Drawing:
    svg: str
    width: float
    height: float


@dataclass(frozen=True)
class Columns:
    columns: Sequence[Sequence["Block"]]


@dataclass(frozen=True)
class SignOff:
    choices: Sequence[str] = ("Approved", "Approved with conditions", "Rejected")
    fields: Sequence[str] = ("Name and role", "Date", "Signature")


Block = Text | Facts | Table | Plot | Drawing | Columns | SignOff


class Finding(NamedTuple):
    """One line of the first page. `verdict` is violated, unknown, proven, noted or not checked."""

    agent: str
    verdict: str
    text: str


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """`answer` is the first page, and `footer` goes on every page."""

    title: str
    subtitle: str
    footer: str
    answer: Sequence[Block]
    sections: Sequence[Section]
    findings: Sequence[Finding]


def side_by_side(plots: Sequence[Plot | None]) -> list[Block]:
    """Two to a row."""
    drawn = [[each] for each in plots if each]
    return [Columns([*drawn[at : at + 2], []][:2]) for at in range(0, len(drawn), 2)]
