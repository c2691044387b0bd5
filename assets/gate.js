// The browser's end of dashboard/exchange.py, for Explain, Verify and Compare. Only one question is
// in flight at a time: edits made meanwhile wait, and those of one control collapse into its latest.
// The next question leaves before the last answer is drawn, so the server and the browser overlap.
//
// The body says how far the page can be trusted, and the style sheets show it:
//   busy    an exchange is under way
//   late    its answer is overdue
//   stale   an input has changed, and the answer to the last change is not drawn yet
//   behind  the panels that wait during a drag are of earlier bounds
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const callbacks = (window.dash_clientside ??= {});
  const [HIDDEN_TAB_MS, LATE_MS, REST_MS, PAUSE_MS] = [1000, 900, 400, 500];
  const SLIDES = new Set(["bounds", "voltages", "hold"]);
  const KEEPS_VERDICTS = new Set(
    `refresh start save focus finding node walk place nudge axis hold zoom magnify spread find
    listed`.split(/\s+/),
  );

  const [stamps, waiting, fetched] = [{}, [], new Set()];
  let page, query, visited, pause, wake;
  let sent = [];
  let [busy, holding, behind] = [false, false, false];

  function mark(name, on) {
    if (document.body.dataset[name] !== String(on)) document.body.dataset[name] = on;
  }

  // Each update costs Dash a pass over all components, so one that changes nothing is left out.
  function set(id, props) {
    const now = window.dash_component_api.getLayout(id)?.props ?? {};
    const differs = ([key, value]) =>
      key === "figure" || JSON.stringify(value) !== JSON.stringify(now[key]);
    const changed = Object.entries(props).filter(differs);
    if (changed.length) callbacks.set_props(id, Object.fromEntries(changed));
  }

  // A hidden tab never paints, so the wait has an end.
  const painted = () =>
    new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, HIDDEN_TAB_MS);
    });

  // A Dash callback would not tell the page of a lost request, and the gate would stay shut.
  async function post(path, content) {
    const headers = { "Content-Type": "application/json" };
    const request = fetch(path, { method: "POST", headers, body: JSON.stringify(content) });
    const response = await request.catch(() => null);
    const answer = response?.ok && (await response.json().catch(() => null));
    return answer || { lost: voltleaf.whyLost(response) };
  }

  async function ask() {
    [query, visited] = [visited ?? query, null];
    const edits = (sent = waiting.splice(0));
    const slides = edits.length > 0 && edits.every((edit) => SLIDES.has(edit.do));
    const dragging = page === "explain" && holding && slides;
    const question = { query, edits: dragging ? [...edits, { do: "dragging" }] : edits, stamps };
    const overdue = setTimeout(() => mark("late", true), LATE_MS);
    const answer = await post(`/${page}/answer`, question);
    clearTimeout(overdue);
    sent = [];
    if (answer.lost) waiting.unshift(...edits);
    else [query, behind] = [answer.query, dragging];
    for (const [name, { stamp }] of Object.entries(answer.parts ?? {})) stamps[name] = stamp;
    const own = edits.length > 0 && edits.every((edit) => edit.do === "refresh" || edit.own);
    return { ...answer, own, dragging };
  }

  const spoken = (role) => document.querySelector(`#${page} .headline > [role=${role}]`).id;
  const look = (state) => (page === "explain" ? state : `proving ${state}`);

  function show({ parts = {}, lost, failure = lost, notice = "", own, dragging }) {
    if (dragging) mark("behind", true);
    for (const [id, props] of Object.values(parts).flatMap((part) => part.updates)) {
      voltleaf.controls.remember(props.children);
      if (typeof id === "string") set(id, voltleaf.prepare[id]?.(props) ?? props);
      else if (voltleaf.controls.accepts(id, props)) set(id, props);
    }
    set(spoken("alert"), { children: failure });
    // The page's own edits leave a notice standing until the user has had it.
    if (notice || !own) set(spoken("status"), { children: notice });
    set(page, { className: look(failure ? "failed" : "ready") });
    mark("late", false);
  }

  // What waited is asked for when the slider rests. Simplifying is too slow for that, so with
  // Detail on it takes a release.
  async function isDue() {
    if (!waiting.length && behind && holding) {
      if (new URLSearchParams(query).has("within")) return false;
      await new Promise((resolve) => setTimeout((wake = resolve), REST_MS));
    }
    // Dash hands a figure to plotly a little later, and nothing is called current before that.
    if (!waiting.length && !behind) await painted();
    return waiting.length > 0 || behind || visited != null;
  }

  async function run() {
    mark("busy", (busy = true));
    let answer;
    try {
      for (let asked = ask(); asked; ) {
        answer = await asked;
        asked = waiting.length && !answer.lost ? ask() : null;
        show(answer);
        await painted();
        voltleaf.afterRepaint();
        if (!answer.lost && !answer.dragging) mark("behind", false);
        if (!asked && !answer.lost && (await isDue())) asked = ask();
      }
      // Browsers limit how often a page may change its address, so a drag does it at its pauses.
      history.replaceState(null, "", `?${query}`);
      mark("stale", false);
      voltleaf.afterRepaint();
    } finally {
      mark("busy", (busy = false));
    }
    followUp(answer);
  }

  // `next` is an edit to make once the user pauses, and `meanwhile` an address that is slow to post to.
  function followUp({ next, meanwhile }) {
    if (next) pause = setTimeout(() => voltleaf.edit({ ...next, own: true }), PAUSE_MS);
    if (!meanwhile || fetched.has(meanwhile)) return;
    fetched.add(meanwhile);
    post(meanwhile, {}).then(refresh);
  }

  const refresh = () => voltleaf.edit({ do: "refresh" });
  const sameControl = (a, b) => a?.do === b.do && a.index === b.index;

  // Panels may turn what the server sent into a component's properties.
  voltleaf.prepare ??= {};

  voltleaf.query = () => query;

  voltleaf.isWaiting = (control) => [...sent, ...waiting].some((edit) => sameControl(edit, control));

  voltleaf.edit = (edit, { replaces = false } = {}) => {
    if (!page) return;
    clearTimeout(pause);
    // Another agent has its own properties, so Back must lead to the list that was not saved.
    const leaves = page !== "explain" && ["study", "agent"].includes(edit.do);
    if (leaves) history.pushState(null, "", `?${query}`);
    if (replaces && sameControl(waiting.at(-1), edit)) waiting.pop();
    waiting.push(edit);
    if (!KEEPS_VERDICTS.has(edit.do)) mark("stale", true);
    if (busy) wake?.();
    else run();
  };

  // Back and Forward within the page. Edits that still wait were meant for the view that is left.
  function revisit() {
    clearTimeout(pause);
    [visited, waiting.length] = [location.search.slice(1), 0];
    mark("stale", true);
    if (!busy) run();
  }

  function release() {
    holding = false;
    if (busy) wake?.();
    else if (behind) run();
  }

  const onSlider = ({ target }) => Boolean(target.closest?.(".dash-slider-container"));
  addEventListener("pointerdown", (event) => (holding = onSlider(event)), true);
  addEventListener("keydown", (event) => (holding ||= event.repeat && onSlider(event)), true);
  for (const name of ["pointerup", "pointercancel", "keyup"]) addEventListener(name, release, true);

  document.addEventListener("click", async ({ target }) => {
    if (target.id !== "build-further") return;
    const { job, notice, lost } = await post("/explain/build", query);
    if (job) set("long-build-job", { data: job });
    else set(spoken("status"), { children: lost ?? notice });
  });

  callbacks.gate = {
    start(name) {
      [page, query] = [name, location.search.slice(1)];
      addEventListener("popstate", revisit);
      run();
      return look("starting");
    },

    built(job) {
      if (job) voltleaf.edit({ do: "built", value: job });
    },

    done(job) {
      if (job) refresh();
    },
  };
})();
