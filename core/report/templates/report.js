for (const plot of document.querySelectorAll("[data-figure]")) {
  Plotly.newPlot(plot, JSON.parse(plot.dataset.figure));
}
