// On Verify and Compare, a field that is typed in but not yet applied has changed too, so no verdict
// shows meanwhile.
(() => {
  const HANDOVER_MS = 150; // by then, gate.js has marked the page stale
  const isField = (target) => target.matches(".proving aside [type=text]:not(#finder *)");
  let handover;

  function applied() {
    const marks = document.body.dataset;
    clearTimeout(handover);
    if (marks.typing === "true") handover = setTimeout(() => (marks.typing = false), HANDOVER_MS);
  }

  document.addEventListener("input", ({ target }) => {
    if (!isField(target)) return;
    clearTimeout(handover);
    document.body.dataset.typing = true;
  });
  document.addEventListener("focusout", applied);
  document.addEventListener("keydown", ({ key }) => key === "Enter" && applied());
})();
