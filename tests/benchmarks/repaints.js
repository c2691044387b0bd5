// Notes when the pointer last moved, and when each new tree and map reached the screen.
// The tree is handed over before the map, so the frame after the map's drawing holds both.
() => {
  const probe = (window.probe = { moved: 0, painted: [] });
  const map = document.querySelector("#map .js-plotly-plot");
  const ranges = () => JSON.stringify([map.layout.xaxis.range, map.layout.yaxis.range]);
  let drawn = ranges();
  document.addEventListener("pointermove", ({ timeStamp }) => (probe.moved = timeStamp), true);
  map.on("plotly_afterplot", () => {
    if (drawn === (drawn = ranges())) return;
    requestAnimationFrame(() => setTimeout(() => probe.painted.push(performance.now())));
  });
};
