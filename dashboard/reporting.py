"""A report on what the dashboard shows.

`gathered` reads all that the workspace keeps about it. What it returns is plain data, from which
any machine can write the report.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from core.report import trees
from core.report.attempts import remember
from core.report.checklist import write_properties
from core.report.document import WRITERS, Wishes, compose
from core.report.document.approvals import approval_history
from core.report.document.companions import earlier_actor, partner_view
from core.report.document.effort import is_quick, known_results
from core.report.document.provenance import file_hashes
from core.report.document.wishes import USUAL_SECTIONS, read_sections
from core.report.explanation import Explanation, explain
from dashboard import long_build
from dashboard.catalog import Catalog, bundled_titles
from dashboard.checklists import saved_checklist
from dashboard.jobs.status import Report
from dashboard.locations import STUDIES

if TYPE_CHECKING:
    from core.grid.scenario import Scenario

# These two are there whenever their own field is filled in.
IMPLIED_SECTIONS = ("comparison", "notes")
# The command names the study and a long build in other ways. The rest change nothing in a report.
_PAGE_FIELDS = ("study", "build", "tabs", "sort", "find", "listed", "spread")
_PLACEHOLDERS = {
    "STUDY": "the actor’s file or the study’s folder",
    "--against=EARLIER": "the earlier actor",
    "--workspace=WORKSPACE": "the workspace’s folder",
}


@dataclass(frozen=True)
class Choices:
    """`against` is the key of the study that holds the earlier actor."""

    suffix: str = ".html"
    sections: Sequence[str] = USUAL_SECTIONS
    both: bool = False
    against: str = ""
    notes: str = ""

    @classmethod
    def read(cls, query: str, suffix: str = ".html", notes: str = "") -> "Choices":
        """From the Report page's address."""
        fields = dict(parse_qsl(query.lstrip("?")))
        sections = read_sections([*fields.get("sections", "usual").split(","), *IMPLIED_SECTIONS])
        return cls(suffix, sections, fields.get("both") == "1", fields.get("against", ""), notes)


@dataclass(frozen=True)
class Commission:
    """`scenario` is the study's, with the files that it reads."""

    agents: Sequence[Explanation]
    wishes: Wishes
    scenario: Mapping[str, bytes]
    suffix: str

    @property
    def quick(self) -> bool:
        return not self.scenario and is_quick(self.agents, self.wishes)

    def written(self, report: Report | None = None) -> bytes:
        tell = report or (lambda message, share=None, live=None: None)
        with ExitStack() as files:

            def scenario() -> "Scenario":
                from core.grid.files import laid_out

                return files.enter_context(laid_out(self.scenario))

            wishes = replace(self.wishes, scenario=scenario if self.scenario else None)
            document = compose(self.agents, wishes, lambda title, done: tell(f"{title}…", done))
        tell("Laying out the pages…", 0.95)
        return WRITERS[self.suffix](document)

    def for_job(self) -> tuple["Commission", dict[Any, Any]]:
        """The arguments of `work`: no figure worked out so far, but every proof."""
        bare = replace(self, agents=[replace(each) for each in self.agents])
        return bare, known_results(self.agents, self.wishes)


def work(report: Report, commission: Commission, known: Mapping[tuple[str, str], Any]) -> bytes:
    remember(known)
    return commission.written(report)


def _scenario(catalog: Catalog, key: str) -> dict[str, bytes]:
    from core.grid.files import INPUTS, SCENARIO

    kept = catalog.extras(key)
    names = [name for name in kept if name == SCENARIO or name.startswith(INPUTS)]
    return {name: kept[name] for name in names} if SCENARIO in kept else {}


def _command(shown: Explanation, choices: Choices, wishes: Wishes) -> list[str]:
    from dashboard.commands.report import option_words

    def named(key: str, placeholder: str) -> str:
        return key if key in bundled_titles() else placeholder

    view, order = shown.view, trees.Order.of(shown.actor, shown.view)
    fields, long = parse_qsl(view.to_query()), trees.kept(view.build)
    given = {
        "view": [f"{name}={value}" for name, value in fields if name not in _PAGE_FIELDS],
        "max_leaves": long_build.budget(order) if long and long[0] == order else None,
        "both": choices.both,
        "sections": ",".join(wishes.sections) or "none",
        "checklist": [
            f"{agent}={text}"
            for agent, listed in wishes.properties.items()
            for text in [write_properties([each])[1:-1] for each in listed] or [""]
        ],
        "against": named(choices.against, "EARLIER") if wishes.against else None,
        "workspace": "WORKSPACE" if any(wishes.approvals.values()) else None,
        "note": wishes.notes or None,
        "out": f"report{choices.suffix}",
    }
    return ["voltleaf", "report", named(view.study, "STUDY"), *option_words(given)]


def gathered(catalog: Catalog, shown: Explanation, choices: Choices) -> Commission:
    """The checklists are those saved on the Verify page, checked on the report's own domain."""
    study, view, key = shown.study, shown.view, shown.view.study
    agents = [shown, *([explain(study, partner_view(study, view))] if choices.both else [])]
    sections = read_sections(choices.sections)
    saved = {each.view.agent: saved_checklist(catalog, key, each.view.agent) for each in agents}
    against = None
    if choices.against and "comparison" in sections:
        other = catalog.study(choices.against)
        name = choices.against if choices.against in bundled_titles() else other.title
        against = earlier_actor(other, view.agent, name)
    folders = [STUDIES / k for k in (key, choices.against * bool(against)) if k in bundled_titles()]
    wishes = Wishes(
        sections,
        {agent: own.properties for agent, own in saved.items() if own and "properties" in sections},
        choices.notes if "notes" in sections else "",
        against,
        approvals={
            each.view.agent: approval_history(catalog.workspace, study, each.view)
            for each in agents
            if "approvals" in sections
        },
        files=file_hashes(folders),
    )
    command = _command(shown, choices, wishes)
    note = " ".join(
        f"In place of {word.rpartition('=')[2]}, name {meaning}."
        for word, meaning in _PLACEHOLDERS.items()
        if word in command
    )
    wishes = replace(wishes, command=command, command_note=note)
    scenario = _scenario(catalog, key) if "loop" in sections else {}
    return Commission(agents, wishes, scenario, choices.suffix)
