// The Lab's and the Closed loop page's address and keys, and the frame of the Lab's tree.
(() => {
  const callbacks = (window.dash_clientside ??= {});
  const PAUSE_MS = 150;
  const MARGIN = { x: 68, y: 24 };
  const LEAST_ZOOM = 0.7;

  const TURNS = { ArrowLeft: "n", ArrowRight: "y" };

  let pending, settling;
  let nodes = [];

  // Dash focuses a dropdown's button with tabindex -1. From such an element at the end of a
  // <details>, Chromium's Tab goes back to its start, and the rest of the form cannot be reached.
  document.addEventListener("focusin", ({ target }) => {
    if (!target.matches?.(".bench .dash-dropdown")) return;
    [target.previousElementSibling.tabIndex, target.tabIndex] = [-1, 0];
    target.ariaDescription = target.closest("label")?.firstElementChild.textContent;
    target.addEventListener("blur", () => (target.tabIndex = -1), { once: true });
  });

  // The control that had the focus may be gone: a row's Remove, say, or a job's Cancel.
  new MutationObserver(() => {
    if (settling || !document.getElementById("lab")) return;
    settling = setTimeout(() => ((settling = null), window.voltleaf.afterRepaint()), PAUSE_MS);
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden"] });

  // A node's id is a letter, and then its path from the root.
  document.addEventListener("keydown", (event) => {
    if (event.target.id !== "lab-walk" || !nodes.length || event.altKey) return;
    const { id } = (nodes.find((each) => each.classes?.includes("chosen")) ?? nodes[0]).data;
    const moves = { ArrowUp: id.slice(0, -1), Home: id[0] };
    const to = event.key in TURNS ? id + TURNS[event.key] : moves[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const node = nodes.find((each) => each.data.id === to);
    if (node) callbacks.set_props("lab-tree", { tapNodeData: { ...node.data, at: Date.now() } });
  });

  callbacks.lab = {
    // The form goes after the #, since servers limit the length of the rest of an address.
    remember() {
      const [query, fragment] = [new URLSearchParams(), new URLSearchParams()];
      for (const { id, value } of callbacks.callback_context.inputs_list) {
        const name = id.slice(id.indexOf("-") + 1);
        if (value != null && value !== "") (name === "form" ? fragment : query).set(name, value);
      }
      const address = `?${query}${fragment.size ? `#${fragment}` : ""}`;
      clearTimeout(pending);
      pending = setTimeout(() => history.replaceState(null, "", address), PAUSE_MS);
    },

    // The whole tree where that is legible, and else its top or the chosen node.
    frame(elements) {
      const box = document.querySelector("#lab-history-panel .drawing");
      nodes = elements.filter((each) => each.position);
      const places = nodes.map((each) => each.position);
      if (!box || !places.length) return [callbacks.no_update, callbacks.no_update];
      const reach = (key) => Math.max(...places.map((place) => Math.abs(place[key])));
      const across = box.clientWidth / (2 * (reach("x") + MARGIN.x));
      const down = box.clientHeight / (reach("y") + 2 * MARGIN.y);
      const zoom = Math.min(Math.max(Math.min(across, down), LEAST_ZOOM), 1.1);
      const chosen = elements.find((each) => each.classes?.includes("chosen"))?.position.y ?? 0;
      const y = Math.min(MARGIN.y * zoom, 0.7 * box.clientHeight - chosen * zoom);
      return [zoom, { x: box.clientWidth / 2, y }];
    },
  };
})();
