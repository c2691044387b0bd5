// Files dropped on any page are streamed to dashboard/uploads.py, one by one, with their progress.
(() => {
  const voltleaf = (window.voltleaf ??= {});
  const MOST_FILES = 200;
  const BROKE_OFF = "The upload broke off. Check that Voltleaf is running, and add the file again.";
  let queue = Promise.resolve();

  // One import per browser tab, unless the address names another.
  function batch() {
    const named = new URLSearchParams(location.search).get("batch");
    if (/^[0-9a-f]{32}$/.test(named)) sessionStorage.voltleafBatch = named;
    return (sessionStorage.voltleafBatch ??= crypto.randomUUID().replaceAll("-", ""));
  }

  const element = (tag, props) => Object.assign(document.createElement(tag), props);

  function addRow(name, size) {
    const list =
      document.getElementById("uploads") ??
      document.body.appendChild(element("div", { id: "uploads", role: "status" }));
    const row = list.appendChild(element("div"));
    const bar = element("progress", { max: size || 1, value: 0, ariaLabel: `Upload of ${name}` });
    const note = element("span", { textContent: "Waiting…" });
    const button = element("button", { textContent: "Cancel" });
    row.append(element("strong", { textContent: name }), button, bar, note);
    const stop = new AbortController();
    button.onclick = () => (stop.abort(), row.remove());
    const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString("en");
    return {
      signal: stop.signal,
      advance(sent) {
        bar.value = sent;
        note.textContent = `${megabytes(sent)} of ${megabytes(size)} MB`;
      },
      end(refusal) {
        if (!refusal) return row.remove();
        bar.remove();
        row.className = "fails";
        note.textContent = `Not added. ${refusal}`;
        button.textContent = "Close";
      },
    };
  }

  // Gives the server's refusal, or "". Unlike fetch, XMLHttpRequest reports an upload's progress.
  const send = (method, address, body, row) =>
    new Promise((resolve) => {
      if (row.signal.aborted) return resolve(BROKE_OFF);
      const request = new XMLHttpRequest();
      request.open(method, address);
      request.upload.onprogress = (event) => row.advance(event.loaded);
      request.onloadend = () =>
        resolve([200, 204].includes(request.status) ? request.responseText : BROKE_OFF);
      row.signal.onabort = () => request.abort();
      request.send(body);
    });

  function upload(files) {
    if (files.length > MOST_FILES) {
      return addRow("These files", 0).end(`An import takes ${MOST_FILES} files. Add fewer.`);
    }
    const rows = files.map(({ name, file }) => addRow(name, file.size));
    queue = queue.then(async () => {
      const refusals = [];
      for (const [index, { name, file }] of files.entries()) {
        const query = new URLSearchParams({ batch: batch(), name, size: file.size });
        const address = `/library/upload?${query}`;
        const refusal =
          (await send("GET", address, null, rows[index])) ||
          (await send("PUT", address, file, rows[index]));
        rows[index].end(refusal);
        if (refusal && !rows[index].signal.aborted) refusals.push([name, refusal]);
        else if (refusal) files[index] = null;
      }
      if (files.filter(Boolean).length === refusals.length) return;
      if (document.getElementById("library")) return voltleaf.library.go(`batch=${batch()}`);
      sessionStorage.voltleafRefusals = JSON.stringify(refusals);
      location.assign(`/library?batch=${batch()}`);
    });
  }

  // A folder gives its files by their path inside it. Walking stops once there are too many.
  async function collect(entry, name, files) {
    if (entry.name.startsWith(".") || files.length > MOST_FILES) return;
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return files.push({ name: name || entry.name, file });
    }
    const reader = entry.createReader();
    for (;;) {
      const children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!children.length) return;
      for (const each of children) await collect(each, (name && `${name}/`) + each.name, files);
    }
  }

  const named = (files) => [...files].map((file) => ({ name: file.name, file }));
  const carriesFiles = (event) => event.dataTransfer?.types.includes("Files");
  const mark = (on) => document.body.classList.toggle("dropping", on);

  document.addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    mark(true);
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || mark(false));
  document.addEventListener("drop", async (event) => {
    mark(false);
    if (!carriesFiles(event) || event.defaultPrevented) return;
    event.preventDefault();
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    if (!entries.some((entry) => entry?.isDirectory)) return upload(named(event.dataTransfer.files));
    const files = [];
    try {
      for (const entry of entries.filter(Boolean)) await collect(entry, "", files);
      upload(files);
    } catch (error) {
      addRow("This folder", 0).end(`It cannot be read: ${error.message}`);
    }
  });

  voltleaf.uploads = {
    batch,
    choose() {
      const input = element("input", { type: "file", multiple: true });
      input.onchange = () => upload(named(input.files));
      input.click();
    },
    // Those of a drop on another page, which has led here.
    showRefusals() {
      const refusals = JSON.parse(sessionStorage.voltleafRefusals ?? "[]");
      for (const [name, refusal] of refusals) addRow(name, 0).end(refusal);
      delete sessionStorage.voltleafRefusals;
    },
  };
})();
