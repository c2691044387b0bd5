// Dash puts a text field's caret back a moment after each key. On a busy page the next key comes
// first, and 1.02 is typed as 1.20. The browser keeps the caret well enough by itself.
document.addEventListener("focusin", ({ target }) => {
  if (target.matches?.(".dash-input-element")) target.setSelectionRange = () => {};
});
