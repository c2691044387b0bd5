"""What every page gives the app."""

from collections.abc import Callable
from dataclasses import dataclass

from dash import Dash
from dash.development.base_component import Component

from dashboard.catalog import Catalog


@dataclass(frozen=True)
class Page:
    """`register` adds the page's callbacks and routes. `tools` go at the right of the bar."""

    path: str
    title: str
    layout: Callable[[Catalog], Component]
    register: Callable[[Dash, Catalog], None]
    tools: Callable[[], list[Component]] = list
