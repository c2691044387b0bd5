"""Uses the Explain page as a person does, and reads back what it shows."""

import json
from urllib.parse import urlsplit

import numpy as np

from core.report.view import read_view, study_key
from tests.report import samples

EXCHANGE = "**/explain/answer"
_PLOT = "#{} .js-plotly-plot"
_CYTOSCAPE = "document.getElementById('tree')._cyreg.cy"
# Dash hands a figure to plotly a little after the answer, and draws one at a time.
_DRAWN = """() => document.body.dataset.busy === 'false'
    && !document.querySelector('.dash-graph--pending')
    && [...document.querySelectorAll('.ready .panel:not([hidden]) .plot')].every(frame => {
        const drawn = frame.querySelector('.js-plotly-plot')?.data;
        const sent = dash_component_api.getLayout(frame.id).props.figure.data;
        return drawn?.length === sent.length && drawn.every((trace, i) => trace === sent[i]);
    })"""
_UNDRAWN_SURFACE = """window.voltleaf = {prepare: {
    set surface(own) { window.prepareSurface = own; },
    get surface() {
        return props => (window.sentSurface = props.figure, window.drawsSurface)
            ? prepareSurface(props) : {};
    },
}}"""
_VISIT = """query => {
    history.pushState(null, '', `?${query}`);
    dispatchEvent(new PopStateEvent('popstate'));
}"""


class ExplainPage:
    def __init__(self, page, site, catalog, query):
        self.page, self.catalog = page, catalog
        page.goto(f"{site}/?{query}")
        self.settle()

    @staticmethod
    def leave_surface_undrawn(page):
        """WebGL is emulated, and slow. `figure` still gives what was sent."""
        page.add_init_script(_UNDRAWN_SURFACE)

    def draw_surface(self, draws):
        self.page.evaluate("draws => window.drawsSurface = draws", draws)
        if not draws:
            self.page.evaluate("dash_clientside.set_props('surface', {figure: {data: []}})")

    def go_to(self, query):
        """Go to another view as Back and Forward do, without loading the page again."""
        self.page.evaluate(_VISIT, query)

    def visit(self, query):
        self.go_to(query)
        self.settle()

    def key_of(self, title):
        return next(key for key, each in self.catalog.titles().items() if each == title)

    def keys(self, *names):
        for name in names:
            self.page.keyboard.press(name)
        self.settle()

    def settle(self):
        self.page.wait_for_function(_DRAWN, polling=50)

    def answered(self, action):
        """Do something, and wait until the page shows the server's answer to it."""
        with self.page.expect_response(EXCHANGE):
            action()
        self.settle()

    @property
    def study(self):
        return self.catalog.study(study_key(urlsplit(self.page.url).query))

    @property
    def view(self):
        return read_view(self.study, urlsplit(self.page.url).query)

    @property
    def actor(self):
        return self.study.actors[self.view.agent]

    def text(self, name):
        return self.page.inner_text(f"#{name}").replace("\u00a0", " ")

    def control(self, edit, index="", shape=""):
        name = json.dumps({"as": shape, "do": edit, "index": index}, separators=(",", ":"))
        return self.page.locator(f"[id='{name}']")

    def press(self, label):
        self.answered(self.page.get_by_role("button", name=label, exact=True).click)

    def type(self, text, *control):
        field = self.control(*control)
        field.fill(text)
        self.answered(lambda: field.press("Enter"))

    def choose(self, label, *control):
        self.control(*control).click()
        self.answered(self.page.get_by_role("option", name=label).click)

    def figure(self, name):
        if name == "surface":
            return json.loads(self.page.evaluate("JSON.stringify(sentSurface)"))
        script = """plot => JSON.stringify({data: plot.data, layout: plot.layout},
            (key, value) => key.startsWith('_') ? undefined : value)"""
        return json.loads(self.page.eval_on_selector(_PLOT.format(name), script))

    def points(self, figure, trace):
        return samples.points(self.figure(figure), trace)

    def pixel(self, name, x, y):
        """Where a point of a 2D figure's first axes is on the screen."""
        script = """(plot, [x, y]) => {
            const {xaxis, yaxis} = plot._fullLayout, frame = plot.getBoundingClientRect();
            return [frame.left + xaxis._offset + xaxis.d2p(x),
                    frame.top + yaxis._offset + yaxis.d2p(y)];
        }"""
        return self.page.eval_on_selector(_PLOT.format(name), script, [x, y])

    def click(self, pixel):
        self.page.mouse.move(*pixel)
        self.answered(lambda: self.page.mouse.click(*pixel))

    def drag(self, start, end, steps=4):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=steps)
        mouse.up()

    def thumb(self, index, end):
        return centre(self.control("bounds", index).get_by_role("slider").nth(end))

    def nodes(self, selector="node"):
        """The drawn nodes by their path: label, and place on the screen."""
        script = f"""selector => {{
            const frame = document.getElementById('tree').getBoundingClientRect();
            return {_CYTOSCAPE}.$(selector).map(node => [node.id().slice(1), node.data('label'),
                frame.left + node.renderedPosition('x'), frame.top + node.renderedPosition('y')]);
        }}"""
        return {path: (label, (x, y)) for path, label, x, y in self.page.evaluate(script, selector)}

    def surface_pixel(self, point):
        """Where a point of the 3D scene is on the screen."""
        script = """plot => {
            const scene = plot._fullLayout.scene._scene;
            const {model, view, projection} = scene.glplot.cameraParams;
            const frame = scene.glplot.canvas.getBoundingClientRect();
            return [[projection, view, model].map(each => [...each]), scene.dataScale,
                    [frame.left, frame.top, frame.width, frame.height]];
        }"""
        matrices, scale, frame = self.page.eval_on_selector(_PLOT.format("surface"), script)
        projection, view, model = (np.reshape(each, (4, 4)).T for each in matrices)
        x, y, _, w = projection @ view @ model @ [*np.multiply(point, scale), 1]
        return frame[0] + frame[2] * (1 + x / w) / 2, frame[1] + frame[3] * (1 - y / w) / 2


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
