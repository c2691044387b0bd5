"""Verify: can it ever do X, and is there behaviour that the logs never showed?"""

from dash import Dash, html
from dash.development.base_component import Component
from flask import Response, request

from core.errors import InputError
from core.proof.properties import properties_to_toml
from core.report import captions
from core.report.wording.findings import strategies_sentence
from core.report.wording.proofs import verdicts_sentence
from dashboard.catalog import Catalog
from dashboard.pages.page import Page
from dashboard.pages.verify import certificate, drawings, form, model, properties, reach, strategies
from dashboard.panels import bounds, chooser, region_map, verdicts
from dashboard.panels.part import Part, Updates
from dashboard.proving import Desk


def _headline(worked: model.Verification) -> Updates:
    entries = worked.entries
    sentence = verdicts_sentence(worked.view.agent, [each.verdict for each in entries])
    broken = [
        each.result.sentence for each in entries if each.result and each.verdict == "violated"
    ]
    if broken:
        sentence += f" {'The first that fails' if broken[1:] else 'It fails'}: “{broken[0]}”"
    story = f"{strategies_sentence(worked.unlogged.strategies)} {captions.coverage(worked.plain)}"
    unfinished = any(each.unfinished for each in worked.attempts["longer"])
    return verdicts.headline_updates("verify", sentence, [story], unfinished)


DESK = Desk(
    name="verify",
    fields=model.FIELDS,
    job_names=("longer", "certificate"),
    edits=model.EDITS,
    work_out=model.verification,
    controls=properties.CONTROLS,
    shared_controls=(*chooser.PARTS, *bounds.PARTS),
    results=(
        Part("headline", _headline, stamped=False),
        *(
            p
            for panel in (properties, form, strategies, drawings, certificate)
            for p in panel.RESULTS
        ),
    ),
    shared_results=[part for part in region_map.PARTS if part.name != "map"],
)


def layout(catalog: Catalog) -> Component:
    side = [
        chooser.layout(catalog),
        bounds.layout(),
        form.layout(),
        certificate.layout(DESK.bar("certificate")),
    ]
    lists = html.Div([properties.layout(), strategies.layout()], className="column")
    drawn = html.Div([region_map.layout(), drawings.tree_layout()], className="column")
    headline = verdicts.headline("verify", "Checking…", DESK.bar("longer"))
    main = html.Main([headline, html.Div([lists, drawn], className="columns")])
    return html.Div([html.Aside(side), main], id="verify", className="proving starting")


def register(app: Dash, catalog: Catalog) -> None:
    DESK.register(app, catalog)

    @app.server.get(properties.DOWNLOAD)
    def download_properties() -> Response:
        try:
            text = properties_to_toml(
                model.listed(DESK.read(catalog, request.query_string.decode()))
            )
        except InputError as error:
            return Response(str(error), 400, mimetype="text/plain")
        headers = {"Content-Disposition": "attachment; filename=properties.toml"}
        return Response(text, mimetype="application/toml", headers=headers)

    @app.server.post(reach.PATH)
    def work_out_reach() -> Response:
        try:
            reach.work_out(catalog, request.args.get("study", ""))
        except InputError as error:
            return Response(str(error), 400, mimetype="text/plain")
        return Response(status=204)


PAGE = Page("/verify", "Verify", layout, register)
