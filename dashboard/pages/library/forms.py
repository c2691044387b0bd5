"""The Library's fields and buttons. assets/library.js sends a form's values by their names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from dash import dcc, html
from dash.development.base_component import Component

from core.actor.signature import Range
from core.errors import InputError
from core.report.view import read_number


@dataclass(frozen=True)
class Form:
    """What the user has entered. The fields of one file, or one agent, share a prefix."""

    values: Mapping[str, str]
    prefix: str = ""

    def under(self, prefix: str) -> "Form":
        return Form(self.values, f"{self.prefix}{prefix}-")

    def get(self, name: str, default: str = "") -> str:
        return self.values.get(self.prefix + name, default).strip()

    def text(self, name: str, label: str, default: str = "", hint: str = "") -> Component:
        field = dcc.Input(
            name=self.prefix + name,
            value=self.get(name, default),
            placeholder=hint,
            autoComplete="off",
        )
        return html.Label([html.Span(label), field], className="field")

    def choice(
        self, name: str, label: str, options: Mapping[str, str], default: str = ""
    ) -> Component:
        chosen = self.get(name, default)
        listed = [
            html.Option(text, value=value, selected=value == chosen)
            for value, text in options.items()
        ]
        field = html.Select(listed, name=self.prefix + name)
        return html.Label([html.Span(label), field], className="field")


def number_in(label: str, text: str) -> float:
    try:
        return read_number(text)
    except InputError as error:
        raise InputError(f"{label}: {error}") from error


def range_in(label: str, text: str) -> Range:
    """Written as "-1 to 2" or "-1:2", or as "±1"."""
    if text.strip().startswith("±"):
        size = number_in(label, text.strip()[1:])
        return -size, size
    ends = re.split(r"to|:", text)
    if len(ends) != 2:
        raise InputError(f"{label}: write the lowest and the highest value, as in -1.5 to 1.5.")
    return number_in(label, ends[0]), number_in(label, ends[1])


def action(label: str, do: str, value: str = "", main: bool = False) -> Component:
    data: dict[str, Any] = {"data-do": do, "data-value": value}
    return html.Button(label, type="button", className="main" * main, **data)


def submit(label: str, do: str) -> Component:
    """The button that Enter presses."""
    data: dict[str, Any] = {"data-do": do}
    return html.Button(label, type="submit", className="main", **data)


def place(label: Any, className: str = "", **query: str) -> Component:
    """A link within the Library."""
    return html.A(label, href=f"/library?{urlencode(query)}", className=className)


def card(heading: Any, *body: Any, className: str = "") -> Component:
    head = html.Div(html.H2(heading) if isinstance(heading, str) else heading, className="heading")
    return html.Section([head, *body], className=f"panel {className}")


def fields(*each: Component) -> Component:
    return html.Div(list(each), className="fields")


def top(sentence: Any, *tools: Component) -> Component:
    return html.Div([html.H1(sentence, tabIndex=-1), *tools], className="top")


def parts_of(text: str) -> list[str]:
    return [part.strip() for part in text.split(";") if part.strip()]
