// Clicks and drags in the figures become edits of the view.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const CLICK_SLACK_PX = 4;
  const HOVER_DELAY_MS = 120;

  const rangeOf = (change, axis) =>
    `${axis}.range[0]` in change || `${axis}.range[1]` in change ? axis : null;

  // A click on a logged step selects it. Any other is taken where the pointer is, since plotly
  // would move it to the nearest pixel of the raster, which may be in the next region.
  function clicked(figure, plot, { points, event }) {
    const step = points.find((point) => point.data.meta === "steps");
    if (step) return voltleaf.edit({ do: "step", row: step.customdata });
    const { xaxis, yaxis } = points[0];
    const frame = plot.querySelector(".nsewdrag").getBoundingClientRect();
    const coords = [xaxis.p2d(event.clientX - frame.left), yaxis.p2d(event.clientY - frame.top)];
    voltleaf.edit({ do: "place", figure, coords });
  }

  // plotly misses quick clicks in 3D, so a click takes the point that was last hovered.
  function listenToSurface(plot) {
    let hovered, pressed;
    plot.on("plotly_hover", ({ points }) => (hovered = points[0]));
    plot.on("plotly_unhover", () => (hovered = null));
    plot.addEventListener("pointerdown", (event) => (pressed = event), true);
    plot.addEventListener("pointerup", ({ clientX, clientY }) => {
      if (!pressed) return;
      if (Math.hypot(clientX - pressed.clientX, clientY - pressed.clientY) > CLICK_SLACK_PX) return;
      const select = () =>
        hovered && voltleaf.edit({ do: "place", figure: "surface", coords: [hovered.x, hovered.y] });
      requestAnimationFrame(() => setTimeout(select, HOVER_DELAY_MS));
    });
  }

  const listeners = Object.assign((voltleaf.plotListeners ??= {}), {
    map(plot) {
      plot.on("plotly_click", (click) => clicked("map", plot, click));
      plot.on("plotly_relayout", (change) => {
        const axes = ["xaxis", "yaxis"].map((axis) => rangeOf(change, axis));
        const ranges = axes.map((axis) => axis && [...plot.layout[axis].range]);
        if (ranges.some(Boolean)) voltleaf.edit({ do: "zoom", ranges });
      });
    },
    response(plot) {
      plot.on("plotly_click", (click) => clicked("response", plot, click));
    },
    series(plot) {
      plot.on("plotly_click", (click) => clicked("series", plot, click));
      plot.on("plotly_selected", (selection) => {
        const [start, end] = selection?.range?.x ?? [];
        if (start !== undefined) voltleaf.edit({ do: "span", start, end });
      });
      plot.on("plotly_relayout", (change) => {
        const [start, end] = plot.layout.xaxis.range;
        if (rangeOf(change, "xaxis")) voltleaf.edit({ do: "window", start, end });
      });
    },
    surface: listenToSurface,
  });

  // Dash makes the plots when it likes, so each gets its listeners as the pointer first enters it.
  const listening = new WeakSet();
  function listen({ target }) {
    const plot = target.closest?.(".js-plotly-plot");
    const listener = listeners[plot?.closest(".plot")?.id];
    if (!listener || listening.has(plot)) return;
    listening.add(plot);
    listener(plot);
  }
  document.addEventListener("pointerover", listen, true);

  // The page is arranged by the panels that it has. With :has() in the style sheet instead, the
  // browser would work out every element's style again each time that plotly adds one.
  for (const name of ["response", "corner", "series"]) {
    (voltleaf.prepare ??= {})[`${name}-panel`] = ({ hidden, className = "" }) => {
      const state = hidden ? "absent" : className.includes("alone") ? "alone" : "present";
      const marks = document.getElementById("explain").dataset;
      if (marks[name] !== state) marks[name] = state;
    };
  }

  const series = { lines: null, marks: { data: [], layout: {} } };
  voltleaf.prepare.series = (props) => {
    const { lines, marks } = Object.assign(series, props);
    const dragging = { dragmode: "select", selectdirection: "h" };
    const layout = structuredClone({ ...lines.layout, ...marks.layout, ...dragging });
    return { figure: { data: [...lines.data, ...marks.data], layout } };
  };
})();
