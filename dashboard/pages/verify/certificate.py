"""The independent check that the tree on the page is the actor."""

from dash import html
from dash.development.base_component import Component

from core.report.wording.proofs import certificate_facts, certificate_sentence
from dashboard.pages.verify.model import Verification
from dashboard.panels.job import JobBar
from dashboard.panels.part import Part, Updates
from dashboard.panels.widgets import button

_COLOURS = {"holds": "", "differs": "alarm"}


def layout(bar: JobBar) -> Component:
    start = button("Certify the tree", "start", {"id": "verify-certify"}, value="certificate")
    heading = html.Div([html.H2("Certificate"), start], className="heading")
    body = html.Div(id="verify-certificate", className="answer")
    return html.Section([heading, bar.layout(), body], className="result certificate")


def _render(worked: Verification) -> Updates:
    certificate, complete = worked.certify.known, worked.plain.tree.complete
    if certificate is None:
        text = "An independent proof that the tree equals the actor on this domain."
        if not complete:
            text = "The tree is partial, so it cannot be certified. Narrow the domain."
        children: list[Component] = [html.P(text, className="small")]
    else:
        sentence = certificate_sentence(worked.plain.actor.signature, certificate)
        facts = [
            html.Div([html.Dt(name), html.Dd(value)])
            for name, value in certificate_facts(certificate)
        ]
        children = [
            html.P(sentence, className=_COLOURS.get(certificate.verdict, "caution")),
            html.Dl(facts),
        ]
    return [
        ("verify-certificate", {"children": children}),
        ("verify-certify", {"disabled": certificate is not None or not complete}),
    ]


RESULTS = (Part("certified", _render, lambda w: (w.certify.key, w.certify.known is None)),)
