"""Pieces that the Lab and the Closed loop page share. Both are styled by assets/lab.css."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

from dash import ClientsideFunction, Dash, Input, dcc, html
from dash.development.base_component import Component

from core.report.figures import CONFIG
from core.report.figures.style import Figure
from dashboard.panels.widgets import BLANK


def stated(query: str | None) -> dict[str, str]:
    return dict(parse_qsl((query or "").lstrip("?#")))


def keep_in_address(app: Dash, *inputs: Input) -> None:
    """Each input is kept under its id without the page's prefix: lab-study as ?study=."""
    app.clientside_callback(ClientsideFunction("lab", "remember"), *inputs)


def options_of(choices: Mapping[str, str]) -> Any:
    return [{"label": label, "value": value} for value, label in choices.items()]


def choice(id: Any, choices: Mapping[str, str], value: str | None) -> Component:
    many = len(choices) > 14
    return dcc.Dropdown(
        id=id, options=options_of(choices), value=value, clearable=False, searchable=many
    )


def text_field(id: Any, value: str, hint: str = "") -> Component:
    return dcc.Input(id=id, value=value, placeholder=hint, debounce=True, autoComplete="off")


def labelled(label: str, control: Component, **props: Any) -> Component:
    return html.Label([html.Span(label), control], className="field", **props)


def plot(id: str, figure: Figure | None = None) -> Component:
    config: Any = CONFIG | {"doubleClick": "reset"}
    return dcc.Graph(
        id=id, figure=figure or BLANK, config=config, responsive=True, className="plot"
    )


def card(id: str, heading: str | list[Any], *body: Any) -> Component:
    head = html.Div(
        [html.H2(heading)] if isinstance(heading, str) else heading, className="heading"
    )
    return html.Section([head, *body], id=id, className="panel")


def table(names: Sequence[str], rows: Sequence[Any], label: str = "Table") -> Component:
    """A row is a list of cells, or a finished html.Tr. With the focus, keys scroll it."""
    head = html.Thead(html.Tr([html.Th(name, scope="col") for name in names]))
    body = [r if isinstance(r, html.Tr) else html.Tr([html.Td(c) for c in r]) for r in rows]
    named: dict[str, Any] = {"role": "group", "aria-label": label}
    return html.Div(html.Table([head, html.Tbody(body)]), className="rows", tabIndex=0, **named)


def sentence(text: str) -> Component:
    """With its first sentence in bold."""
    lead, *rest = re.split(r"(?<=\.)(?= [A-Z])", text, maxsplit=1)
    return html.H1([html.Strong(lead), *rest])


def failure(title: str, error: Exception | str) -> Component:
    return html.P([html.Strong(title), str(error)], className="refusal", role="alert")
