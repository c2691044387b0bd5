// A click on a bus of the one-line diagram selects the step at which it is furthest from 1 p.u.
(() => {
  const listening = new WeakSet();

  function listen({ target }) {
    const plot = target.closest?.("#grid .js-plotly-plot");
    if (!plot || listening.has(plot)) return;
    listening.add(plot);
    plot.on("plotly_click", ({ points: [{ customdata: row }] }) => {
      if (row != null) window.voltleaf.edit({ do: "step", row });
    });
  }

  document.addEventListener("pointerover", listen, true);
})();
