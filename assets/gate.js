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
  // Each worker of the server has its own cache, so a slow address may have to reach several.
  const MOST_FETCHES = 8;
  const UNDRAWN = "The answer could not be drawn. Change the view, or reload the page.";
  const SLIDES = new Set(["bounds", "voltages", "hold"]);
  const KEEPS_VERDICTS = new Set(
    `refresh start save focus finding node walk place nudge axis hold zoom magnify spread find
    listed`.split(/\s+/),
  );

  const [waiting, fetching, fetches] = [[], new Set(), {}];
  let page, query, visited, pause, wake;
  let [stamps, sent] = [{}, []];
  let [busy, holding, behind] = [false, false, false];
  // Whether the user has done anything since the last question left. A lost one is repeated only then.
  let askedAgain = false;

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
    if (response?.status === 204) return {};
    const answer = response?.ok && (await response.json().catch(() => null));
    const hopeless = [400, 413].includes(response?.status);
    return answer || { lost: voltleaf.whyLost(response), hopeless };
  }

  // Another agent has its own properties, so Back must lead to the list that was not saved.
  const leaves = (edit) => page !== "explain" && ["study", "agent"].includes(edit?.do);

  // Edits that precede a change of agent go on their own, to be in the address that is left.
  function nextEdits() {
    if (leaves(waiting[0])) {
      history.replaceState(null, "", `?${query}`);
      history.pushState(null, "", `?${query}`);
    }
    const end = waiting.findIndex((edit, place) => place > 0 && leaves(edit));
    return waiting.splice(0, end < 0 ? waiting.length : end);
  }

  async function ask() {
    [query, visited] = [visited ?? query, null];
    const edits = (sent = nextEdits());
    const slides = edits.length > 0 && edits.every((edit) => SLIDES.has(edit.do));
    const dragging = page === "explain" && holding && slides;
    const question = { query, edits: dragging ? [...edits, { do: "dragging" }] : edits, stamps };
    let slow = false;
    const overdue = setTimeout(() => mark("late", (slow = true)), LATE_MS);
    askedAgain = false;
    const answer = await post(`/${page}/answer`, question);
    clearTimeout(overdue);
    sent = [];
    if (!answer.lost) [query, behind] = [answer.query, dragging];
    else if (!answer.hopeless && visited == null) waiting.unshift(...edits);
    for (const [name, { stamp }] of Object.entries(answer.parts ?? {})) stamps[name] = stamp;
    const own = edits.length > 0 && edits.every((edit) => edit.do === "refresh" || edit.own);
    return { ...answer, own, dragging, slow };
  }

  const spoken = (role) => document.querySelector(`#${page} .headline > [role=${role}]`).id;
  const look = (state) => (page === "explain" ? state : `proving ${state}`);

  function draw(parts) {
    for (const [id, props] of Object.values(parts).flatMap((part) => part.updates)) {
      voltleaf.controls.remember(props.children);
      if (typeof id === "string") set(id, voltleaf.prepare[id]?.(props) ?? props);
      else if (voltleaf.controls.accepts(id, props)) set(id, props);
    }
  }

  function show({ parts = {}, lost, failure = lost, notice = "", own, dragging, slow }) {
    if (dragging) mark("behind", true);
    try {
      draw(parts);
    } catch (error) {
      reportError(error);
      [stamps, failure] = [{}, UNDRAWN];
    }
    set(spoken("alert"), { children: failure });
    // The page's own edits leave a notice standing until the user has had it.
    if (notice || !own) set(spoken("status"), { children: notice });
    set(page, { className: look(failure ? "failed" : "ready") });
    // While answers are slow, one that is already overtaken stays dimmed.
    mark("late", slow && sent.length > 0);
  }

  // What waited is asked for when the slider rests. Simplifying is too slow for that, so with
  // Detail on it takes a release.
  async function isDue({ lost }) {
    if (visited != null) return true;
    if (lost) return askedAgain;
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
        if (!asked && (await isDue(answer))) asked = ask();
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
  async function followUp({ next, meanwhile }) {
    if (next) pause = setTimeout(() => voltleaf.edit({ ...next, own: true }), PAUSE_MS);
    if (!meanwhile || fetching.has(meanwhile) || fetches[meanwhile] >= MOST_FETCHES) return;
    fetches[meanwhile] = (fetches[meanwhile] ?? 0) + 1;
    fetching.add(meanwhile);
    const { lost } = await post(meanwhile, {});
    fetching.delete(meanwhile);
    if (!lost) refresh();
  }

  const refresh = () => voltleaf.edit({ do: "refresh" });
  const sameControl = (a, b) => a?.do === b.do && a.index === b.index;

  // Panels may turn what the server sent into a component's properties.
  voltleaf.prepare ??= {};

  voltleaf.query = () => query;

  voltleaf.isWaiting = (control) => [...sent, ...waiting].some((edit) => sameControl(edit, control));

  voltleaf.edit = (edit, { replaces = false } = {}) => {
    if (!page) return;
    // A property is removed by its place, which an edit under way may give to another.
    const shifts = (other) => other.do === "remove" || leaves(other);
    if (edit.do === "remove" && busy && [...sent, ...waiting].some(shifts)) return;
    clearTimeout(pause);
    askedAgain = true;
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
    if (busy) wake?.();
    else run();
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
  // A button that is let go over another window is never heard of.
  addEventListener("blur", release);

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
