// The Export menu's links are of the view that is shown, and the menu closes like any other.
(() => {
  const menu = () => document.querySelector("details.exports");

  function aim({ target }) {
    const link = target.closest?.("#export-menu a");
    if (link) link.search = window.voltleaf.query();
  }
  for (const name of ["pointerover", "focusin", "click"]) document.addEventListener(name, aim, true);

  document.addEventListener("click", ({ target }) => {
    if (!target.closest?.("details.exports summary")) menu()?.removeAttribute("open");
  });
  document.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") menu()?.removeAttribute("open");
  });
})();
