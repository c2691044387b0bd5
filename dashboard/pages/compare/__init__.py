"""Compare: what changed since the version that was approved?"""

from dash import html
from dash.development.base_component import Component

from dashboard.catalog import Catalog
from dashboard.pages.compare import answers, choices, model
from dashboard.pages.page import Page
from dashboard.panels import bounds, chooser, region_map, verdicts
from dashboard.proving import Desk

DESK = Desk(
    name="compare",
    fields=model.FIELDS,
    job_names=("longer",),
    edits=model.EDITS,
    work_out=model.changes,
    controls=choices.CONTROLS,
    shared_controls=(*chooser.PARTS, *bounds.PARTS),
    results=(*choices.RESULTS, *answers.RESULTS),
    shared_results=[part for part in region_map.PARTS if part.name != "map"],
)


def layout(catalog: Catalog) -> Component:
    side = [
        chooser.layout(catalog),
        choices.layout(catalog),
        bounds.layout(),
        choices.threshold_layout(),
    ]
    difference = region_map.layout()
    difference.children[0].children[0] = html.H2("Where the action changed")
    plots = html.Div([difference, answers.curves_layout()], className="columns")
    headline = verdicts.headline("compare", "Comparing…", DESK.bar("longer"))
    main = html.Main([headline, plots, answers.flips_layout()])
    return html.Div([html.Aside(side), main], id="compare", className="proving starting")


PAGE = Page("/compare", "Compare", layout, DESK.register)
