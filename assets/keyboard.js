// What the keyboard needs beyond the controls' own: a skip link, keys in the drawings, a focus that
// survives a repaint, and names for sliders and dropdowns.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  const TURNS = { ArrowLeft: "n", ArrowRight: "y", ArrowUp: "up", Home: "root" };
  const SCALES = { "+": 2, "=": 2, "-": 0.5 };
  const STOPS = "a[href], button:enabled, input:enabled, summary, [tabindex='0']";

  function nudge(figure, { key, shiftKey }) {
    const by = ARROWS[key]?.map((step) => (shiftKey ? step / 5 : step));
    return by && { do: "nudge", figure, by };
  }

  // The edit that a key makes, by the `data-keys` of dashboard/panels/widgets.py.
  const KEYS = {
    tree: ({ key }) => TURNS[key] && { do: "walk", value: TURNS[key] },
    map: (event) =>
      event.key in SCALES ? { do: "magnify", value: SCALES[event.key] } : nudge("map", event),
    response: (event) => nudge("response", event),
    series({ key, shiftKey }) {
      const value = ARROWS[key]?.[0];
      return value && { do: shiftKey ? "stretch" : "next_step", value };
    },
  };

  // Keys that change only how a plot is looked at. Each function says whether it took the key.
  voltleaf.plotKeys ??= {};

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const name = target.dataset?.keys;
    if (!name || event.ctrlKey || event.altKey || event.metaKey) return;
    const plot = target.querySelector(".js-plotly-plot");
    const press = { key, arrow: ARROWS[key], scale: SCALES[key] };
    if (plot && voltleaf.plotKeys[name]?.(plot, press)) event.preventDefault();
    const edit = KEYS[name]?.(event);
    if (!edit) return;
    event.preventDefault();
    // A key that is held must not run on after its release.
    if (!(event.repeat && voltleaf.isWaiting(edit))) voltleaf.edit(edit);
  });

  const skip = Object.assign(document.createElement("a"), { id: "skip", href: "#" });
  skip.textContent = "Skip to the answer";
  skip.addEventListener("click", (event) => {
    event.preventDefault();
    const main = document.querySelector("main");
    main?.setAttribute("tabindex", -1);
    main?.focus();
  });
  document.body.prepend(skip);

  const stopsIn = (frame) =>
    [...frame.querySelectorAll(STOPS)].filter((each) => each.checkVisibility({ visibilityProperty: true }));

  // Where the focus was: in each frame around it, the nearest first, its place among the stops.
  let last = null;
  addEventListener("pointerdown", () => (last = null), true);
  addEventListener("keydown", ({ key, target }) => key !== "Tab" && remember(target), true);
  addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && remember(target));

  function remember(element) {
    if (element === document.body || element === last?.element) return;
    const places = [];
    for (let frame = element; (frame = frame.parentElement?.closest("[id], section")); ) {
      places.push([frame, stopsIn(frame).indexOf(element)]);
      if (!frame.matches("main *, aside *")) break;
    }
    last = { element, places };
  }

  // A list that is drawn anew, or a button that is disabled, would drop the keyboard's place.
  function refocus() {
    const active = document.activeElement;
    const isLost = active === document.body || active.disabled || !active.checkVisibility();
    if (!last || !isLost || !document.hasFocus()) return;
    const { id, dataset } = last.element;
    const isSame = (each) => (id ? each.id === id : dataset.edit && each.dataset.edit === dataset.edit);
    for (const [frame, place] of last.places) {
      const stops = stopsIn(frame);
      if (stops.length) return (stops.find(isSame) ?? stops[place] ?? stops.at(-1)).focus();
    }
  }

  // Dash has no property for these names. It calls every thumb the same, and a label around a
  // dropdown goes to a hidden field instead of its button.
  let labels = 0;
  function nameControls() {
    for (const row of document.querySelectorAll(".range, .hold, .field")) {
      const thumbs = row.querySelectorAll("[role=slider]");
      thumbs.forEach((thumb, end) => {
        const side = thumbs.length > 1 ? [", lower bound", ", upper bound"][end] : "";
        const name = row.firstElementChild.textContent + side;
        if (thumb.ariaLabel !== name) thumb.ariaLabel = name;
      });
    }
    for (const button of document.querySelectorAll("label button.dash-dropdown")) {
      const label = button.closest("label").firstElementChild;
      label.id ||= `label-${labels++}`;
      const value = button.getAttribute("aria-labelledby") ?? "";
      if (!value.startsWith(label.id)) button.setAttribute("aria-labelledby", `${label.id} ${value}`);
    }
  }
  addEventListener("focusin", nameControls, true);

  voltleaf.afterRepaint = () => {
    nameControls();
    refocus();
  };
})();
