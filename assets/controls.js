// Buttons and controls become edits of the view; see dashboard/panels/widgets.py.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const callbacks = (window.dash_clientside ??= {});

  // The value that each control is known to show. Dash reports values that the server set just
  // as it does the user's, and only the user's are edits.
  const shown = new Map();
  const keyOf = (id) => JSON.stringify([id.do, id.index, id.as]);

  function isNew(id, value) {
    const before = shown.get(keyOf(id));
    shown.set(keyOf(id), JSON.stringify(value));
    return before !== JSON.stringify(value);
  }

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
    accepts: (id, props) => !("value" in props) || (!voltleaf.isWaiting(id) && isNew(id, props.value)),
  };

  callbacks.controls = {
    changed() {
      const { inputs_list: inputs, triggered } = callbacks.callback_context;
      for (const { id, value } of inputs[0]) {
        const name = `${JSON.stringify(id, Object.keys(id).sort())}.value`;
        const moved = triggered.some((each) => each.prop_id === name);
        if (!moved || value == null || !shown.has(keyOf(id)) || !isNew(id, value)) continue;
        const edit = id.index === "" ? { do: id.do, value } : { do: id.do, index: id.index, value };
        voltleaf.edit(edit, { replaces: true });
      }
    },
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest?.("[data-edit]");
    if (button) voltleaf.edit(JSON.parse(button.dataset.edit));
  });
})();
