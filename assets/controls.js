// Buttons and controls become edits of the view; see dashboard/panels/widgets.py.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const callbacks = (window.dash_clientside ??= {});

  // The value that each control is known to show. Dash reports values that the server set just
  // as it does the user's, and only the user's are edits.
  const shown = new Map();
  const domId = (id) => JSON.stringify(id, Object.keys(id).sort());

  function isNew(id, value) {
    const before = shown.get(domId(id));
    shown.set(domId(id), JSON.stringify(value));
    return before !== JSON.stringify(value);
  }

  function submit(id, value) {
    if (!isNew(id, value)) return;
    const edit = id.index === "" ? { do: id.do, value } : { do: id.do, index: id.index, value };
    voltleaf.edit(edit, { replaces: true });
  }

  function isBeingTyped(id) {
    const field = document.activeElement;
    if (field.id !== domId(id) || field.type !== "text") return false;
    return field.value !== (window.dash_component_api.getLayout(id).props.value ?? "");
  }

  // A field that missed the server's value. Dash would not report text that it had before.
  let overtyped = null;
  function applied({ target }) {
    if (overtyped && target.id === domId(overtyped)) submit(overtyped, target.value);
    overtyped = null;
  }
  document.addEventListener("focusout", applied);
  document.addEventListener("keydown", (event) => event.key === "Enter" && applied(event));

  voltleaf.controls = {
    // Note the values of the controls among freshly sent components.
    remember(children) {
      for (const child of [children].flat()) {
        if (!child?.props) continue;
        if (child.props.id?.do) isNew(child.props.id, child.props.value);
        this.remember(child.props.children);
      }
    },

    // Not a value that the control shows already, or that the user has changed since.
    accepts(id, props) {
      if (!("value" in props)) return true;
      if (voltleaf.isWaiting(id) || !isNew(id, props.value)) return false;
      if (isBeingTyped(id)) overtyped = id;
      return overtyped !== id;
    },
  };

  callbacks.controls = {
    changed() {
      const { inputs_list: inputs, triggered } = callbacks.callback_context;
      for (const { id, value } of inputs[0]) {
        const moved = triggered.some((each) => each.prop_id === `${domId(id)}.value`);
        if (moved && value != null && shown.has(domId(id))) submit(id, value);
      }
    },
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest?.("[data-edit]");
    if (button) voltleaf.edit(JSON.parse(button.dataset.edit));
  });
})();
