// Choosing a bus of the one-line diagram selects the step at which it is furthest from 1 p.u.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  let picked = null;

  const select = (row) => row != null && voltleaf.edit({ do: "step", row });

  (voltleaf.plotListeners ??= {}).grid = (plot) =>
    plot.on("plotly_click", ({ points }) => select(points[0].customdata));

  (voltleaf.plotKeys ??= {}).grid = (plot, { key, arrow }) => {
    const curveNumber = plot.data.findIndex((trace) => trace.name === "Buses");
    if (curveNumber < 0) return false;
    const { hovertext, customdata } = plot.data[curveNumber];
    if (!arrow) {
      const chooses = key === "Enter" || key === " ";
      if (chooses) select(customdata?.[picked]);
      return chooses;
    }
    const step = arrow[0] - arrow[1];
    picked = ((picked ?? Math.min(-step, 0)) + step + hovertext.length) % hovertext.length;
    Plotly.Fx.hover(plot, [{ curveNumber, pointNumber: picked }]);
    document.getElementById("grid-spoken").textContent = hovertext[picked].replace("<br>", ": ");
    return true;
  };

  document.addEventListener("focusout", ({ target }) => {
    const plot = target.dataset?.keys === "grid" && target.querySelector(".js-plotly-plot");
    if (!plot) return;
    picked = null;
    Plotly.Fx.unhover(plot);
  });
})();
