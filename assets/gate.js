// The browser's end of dashboard/exchange.py. Only one question is in flight at a time: edits made
// meanwhile wait, and those of one control collapse into its latest, so a drag repaints as often
// as the server can answer.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const callbacks = (window.dash_clientside ??= {});
  const HIDDEN_TAB_MS = 1000;
  const UNREACHABLE = "The server did not answer. Check that it is running, then move a control.";

  let query, stamps, waiting, reported;
  let [inFlight, holding, owesRules] = [false, false, false];

  const set = (id, props) => callbacks.set_props(id, props);

  // A hidden tab never paints, so the wait has an end.
  const painted = () =>
    new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, HIDDEN_TAB_MS);
    });

  // A Dash callback would not tell the page of a lost request, and the gate would stay shut.
  async function post(path, content) {
    try {
      const response = await fetch(path, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(content),
      });
      return response.ok ? await response.json() : null;
    } catch {
      return null;
    }
  }

  // With Detail on, a drag shows the exact tree, and its release asks for the rules.
  function ask(edits) {
    owesRules = holding && new URLSearchParams(query).has("within");
    const sent = owesRules ? [...edits, { do: "dragging" }] : edits;
    return post("/explain/answer", { query, edits: sent, stamps });
  }

  function release() {
    holding = false;
    if (owesRules && !inFlight) run();
  }

  document.addEventListener(
    "pointerdown",
    ({ target }) => (holding = Boolean(target.closest?.("#explain .bounds .dash-slider-container"))),
    true,
  );
  document.addEventListener("pointerup", release, true);
  document.addEventListener("pointercancel", release, true);

  document.addEventListener("click", async ({ target }) => {
    if (target.id !== "build-further") return;
    const { job, notice } = (await post("/explain/build", query)) ?? { notice: UNREACHABLE };
    if (job) set("long-build-job", { data: job });
    else report("", notice);
  });

  async function run() {
    document.body.dataset.busy = inFlight = true;
    try {
      do {
        const edits = waiting.splice(0);
        const answer = await ask(edits);
        if (!answer) {
          waiting.unshift(...edits);
          return report(UNREACHABLE, "");
        }
        show(answer);
        await painted();
      } while (waiting.length || (owesRules && !holding));
      // Browsers limit how often a page may change its address, so a drag does it at its pauses.
      history.replaceState(null, "", `?${query}`);
    } finally {
      document.body.dataset.busy = inFlight = false;
    }
  }

  function report(failure, notice) {
    if (reported?.failure === failure && reported.notice === notice) return;
    reported = { failure, notice };
    set("failure", { children: failure });
    set("notice", { children: notice });
    set("explain", { className: failure ? "failed" : "ready" });
  }

  function update(id, props) {
    if (typeof id !== "string") return voltleaf.controls.update(id, props);
    voltleaf.controls.remember(props.children);
    set(id, voltleaf.prepare[id]?.(props) ?? props);
  }

  function show(answer) {
    query = answer.query;
    for (const [name, part] of Object.entries(answer.parts)) {
      for (const [id, props] of part.updates) update(id, props);
      stamps[name] = part.stamp;
    }
    report(answer.failure, answer.notice);
  }

  const sameControl = (a, b) => a?.do === b.do && a.index === b.index;

  // Panels may turn what the server sent into a component's properties.
  voltleaf.prepare ??= {};

  voltleaf.query = () => query;

  voltleaf.isWaiting = (control) => waiting.some((edit) => sameControl(edit, control));

  voltleaf.edit = (edit, { replaces = false } = {}) => {
    if (replaces && sameControl(waiting.at(-1), edit)) waiting.pop();
    waiting.push(edit);
    if (!inFlight) run();
  };

  callbacks.gate = {
    start() {
      [query, stamps, waiting, reported] = [location.search.slice(1), {}, [], null];
      run();
      return "starting";
    },

    built(job) {
      if (job) voltleaf.edit({ do: "built", value: job });
    },
  };
})();
