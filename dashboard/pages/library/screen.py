"""What the Library's main area shows, in a shape that can be updated while the user types."""

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from dash import html
from dash.development.base_component import Component

from dashboard.panels.part import Updates


@dataclass
class Screen:
    """The whole is sent only when `identity` changes, since that would take the user's cursor.

    Otherwise only its slots are: those without a stamp always, the others when that changes.
    """

    identity: object
    content: list[Any] = field(default_factory=list)
    slots: list[tuple[str, dict[str, Any], str | None]] = field(default_factory=list)

    def slot(self, id: str, stamp: str | None = None, **props: Any) -> Component:
        self.slots.append((id, props, stamp))
        return html.Div(id=id, **props)

    def styled(self, id: str, className: str, child: Component) -> Component:
        """A slot whose class is updated, and whose content is left alone."""
        self.slots.append((id, {"className": className}, None))
        return html.Div(child, id=id, className=className)

    def stamps(self, shown: dict[str, str]) -> dict[str, str]:
        kept = shown if shown.get("") == repr(self.identity) else {"": repr(self.identity)}
        return kept | {id: stamp for id, _, stamp in self.slots if stamp is not None}

    def updates(self, shown: dict[str, str]) -> Updates:
        if shown.get("") != repr(self.identity):
            # With a new id, React makes new fields instead of keeping what the old ones held.
            return [("library-main", {"children": [html.Form(self.content, id=uuid4().hex)]})]
        return [(id, props) for id, props, s in self.slots if s is None or shown.get(id) != s]
