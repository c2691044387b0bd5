// The Lab's and the Closed loop page's address, and the frame of the Lab's tree.
(() => {
  const callbacks = (window.dash_clientside ??= {});
  const PAUSE_MS = 150;
  const MARGIN = { x: 68, y: 24 };
  const LEAST_ZOOM = 0.7;

  let pending;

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
      const places = elements.filter((each) => each.position).map((each) => each.position);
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
