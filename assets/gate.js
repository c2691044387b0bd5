// The browser's end of dashboard/exchange.py. Only one question is in flight at a time: edits made
// meanwhile wait, and those of one control collapse into its latest, so a drag repaints as often
// as the server can answer.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const callbacks = (window.dash_clientside ??= {});
  const ANSWER_GRACE_MS = 1500;
  const UNREACHABLE = "The server did not answer. Check that it is running, then move a control.";

  let query, stamps, waiting, inFlight, drawn;
  let serial = 0;

  const set = (id, props) => callbacks.set_props(id, props);

  function setBusy(busy) {
    document.body.dataset.busy = busy;
  }

  function nextQuestion() {
    inFlight = { serial: ++serial, query, edits: waiting, stamps };
    waiting = [];
    setBusy(true);
    return inFlight;
  }

  const ask = () => set("question", { data: nextQuestion() });

  function reopen() {
    inFlight = null;
    if (waiting.length) ask();
    else setBusy(false);
  }

  function report(failure, notice) {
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
    history.replaceState(null, "", `?${query}`);
    stamps = { ...stamps };
    for (const [name, part] of Object.entries(answer.parts)) {
      for (const [id, props] of part.updates) update(id, props);
      stamps[name] = part.stamp;
    }
    report(answer.failure, answer.notice);
  }

  const sameControl = (a, b) => a?.do === b.do && a.index === b.index;

  // Panels may turn what the server sent into a component's properties.
  voltleaf.prepare ??= {};

  voltleaf.isWaiting = (control) => waiting.some((edit) => sameControl(edit, control));

  voltleaf.edit = (edit, { replaces = false } = {}) => {
    if (replaces && sameControl(waiting.at(-1), edit)) waiting.pop();
    waiting.push(edit);
    if (!inFlight) ask();
  };

  callbacks.gate = {
    start() {
      [query, stamps, waiting] = [location.search.slice(1), {}, []];
      return nextQuestion();
    },

    answered(answer) {
      if (answer && answer.serial === inFlight?.serial) {
        drawn = answer.serial;
        try {
          show(answer);
        } finally {
          // A timer after a frame lets the browser paint first; the second one is for hidden tabs.
          const next = () => inFlight?.serial === answer.serial && reopen();
          requestAnimationFrame(() => setTimeout(next));
          setTimeout(next, ANSWER_GRACE_MS);
        }
      }
    },

    // Dash reports the end of every request, but a failed one brings no answer.
    asking(running) {
      const asked = inFlight;
      if (running !== false || !asked) return;
      setTimeout(() => {
        if (inFlight !== asked || drawn === asked.serial) return;
        report(UNREACHABLE, "");
        const newer = waiting.length > 0;
        waiting = [...asked.edits, ...waiting];
        inFlight = null;
        if (newer) ask();
        else setBusy(false);
      }, ANSWER_GRACE_MS);
    },
  };
})();
