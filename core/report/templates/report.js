// WebGL is slow to start and not every reader has it, so a surface is a picture until asked for.
for (const plot of document.querySelectorAll("[data-figure]")) {
  const draw = () => {
    plot.replaceChildren();
    Plotly.newPlot(plot, JSON.parse(plot.dataset.figure));
  };
  if (plot.matches(".still")) plot.querySelector("button").addEventListener("click", draw);
  else draw();
}

// A region is a polygon on a map, and a stretch of the horizontal axis on a curve.
function outline(corners) {
  const look = { name: "rule", fillcolor: "rgba(11,87,208,0.3)", line: { color: "#0b57d0", width: 2 } };
  if (corners[0].length === 2) return { ...look, type: "path", path: `M${corners.join("L")}Z` };
  const [x0, x1] = [Math.min(...corners.flat()), Math.max(...corners.flat())];
  return { ...look, type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1 };
}

function lightUp(row) {
  const list = row.closest("[data-plot]");
  const plot = document.getElementById(list.dataset.plot).querySelector(".plot");
  const corners = JSON.parse(row.dataset.region);
  list.querySelector(".selected")?.classList.remove("selected");
  row.classList.add("selected");
  const name = `Rule ${row.cells[0].textContent}`;
  list.previousElementSibling.textContent = corners.length
    ? `${name} is lit in blue.`
    : `${name} does not cross the slice that the map shows.`;
  const earlier = plot.data.flatMap((trace, index) => (/^select/.test(trace.name) ? [index] : []));
  if (earlier.length) Plotly.restyle(plot, { visible: false }, earlier);
  Plotly.relayout(plot, { shapes: corners.length ? [outline(corners)] : [] });
  plot.scrollIntoView({ block: "nearest" });
}

for (const row of document.querySelectorAll("[data-region]")) {
  row.addEventListener("click", () => lightUp(row));
  row.addEventListener("keydown", ({ key }) => key === "Enter" && lightUp(row));
}
