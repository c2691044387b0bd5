// Keeps the tree's selection in sight at a legible size, and turns taps into edits.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const callbacks = (window.dash_clientside ??= {});
  const MARGIN = { x: 68, y: 24 };
  const LEGIBLE_ZOOM = 0.85;
  const LARGEST_ZOOM = 1.2;

  let nodes = [];

  const clamp = (voltleaf.clamp = (value, low, high) => Math.min(Math.max(value, low), high));

  function viewport() {
    const frame = document.getElementById("tree");
    const size = { x: frame.clientWidth, y: frame.clientHeight };
    const [across, down] = ["x", "y"].map((key) => {
      const places = nodes.map((node) => node.position[key]);
      const [low, high] = [Math.min(...places) - MARGIN[key], Math.max(...places) + MARGIN[key]];
      return { key, low, high, fit: size[key] / (high - low) };
    });
    // A page with a low panel sets --least-zoom, to keep the root in sight as well.
    const least = Number(getComputedStyle(frame).getPropertyValue("--least-zoom"));
    const legible = least || clamp(across.fit, 0.72, LEGIBLE_ZOOM);
    const zoom = clamp(Math.min(across.fit, down.fit), legible, LARGEST_ZOOM);
    const focus = (nodes.find((node) => node.classes.includes("chosen")) ?? nodes[0]).position;
    const [x, y] = [across, down].map(({ key, low, high }) => {
      const [first, last] = [-low * zoom, size[key] - high * zoom];
      if (first <= last) return key === "x" ? (first + last) / 2 : first;
      return clamp(size[key] * (key === "x" ? 0.5 : 0.8) - focus[key] * zoom, last, first);
    });
    return { zoom, pan: { x, y } };
  }

  function frame() {
    if (nodes.length && document.getElementById("tree")) callbacks.set_props("tree", viewport());
  }

  // The frame also changes size when panels come and go.
  const resizes = new ResizeObserver(frame);

  (voltleaf.prepare ??= {}).tree = ({ elements }) => {
    nodes = elements.filter((element) => element.position);
    const chosen = nodes.find((node) => node.classes.includes("chosen"))?.data;
    const spoken = document.getElementById("tree-spoken");
    spoken.textContent = chosen && document.activeElement === spoken.parentElement ? chosen.label : "";
    resizes.observe(document.querySelector("#tree-panel .drawing"));
    return document.getElementById("tree") ? { elements, ...viewport() } : { elements };
  };

  callbacks.tree = {
    tapped(node) {
      if (node) voltleaf.edit({ do: "node", path: node.id.slice(1) });
    },
  };
})();
