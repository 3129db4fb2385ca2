// The list of saved runs. It starts open only if there is nothing else to look at.
function render({ model, el }) {
  const make = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const details = make(el, "details", { className: "rv-runs" });
  const summary = make(details, "summary");
  const table = make(make(details, "div"), "table", { ariaLabel: "Saved runs" });
  summary.onclick = () => details.open || model.get("disabled") || model.send({ action: "refresh" });
  let renaming;

  function rename(cell, name) {
    cell.replaceChildren();
    const input = make(cell, "input", { type: "text", value: name, ariaLabel: `New name of ${name}` });
    renaming = true;
    input.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      // Once the box has lost the focus, JupyterLab would take the key for a command to the cell.
      event.preventDefault();
      event.stopPropagation();
      if (event.key === "Escape") input.value = name;
      input.blur();
    };
    input.onblur = () => {
      if (input.value !== name) model.send({ action: "rename", name, text: input.value });
      renaming = false;
      setTimeout(draw);
    };
    input.focus();
    input.select();
  }

  function drawRow(run) {
    const row = make(table, "tr", { ariaCurrent: run.shown });
    const [first, facts, last] = [0, 1, 2].map(() => make(row, "td"));
    const button = (cell, textContent, label, action, more) => {
      const onclick = ({ detail }) => detail > 1 || model.send({ action, name: run.name });
      const disabled = model.get("disabled");
      make(cell, "button", { textContent, title: label, ariaLabel: label, onclick, disabled, ...more });
    };
    button(first, run.name, `Show ${run.name}`, "show", { className: "rv-name" });
    make(first, "small", { textContent: run.time });
    make(facts, "div", { textContent: run.selection, title: run.command });
    const code = make(facts, "small", { textContent: run.code && `code: ${run.code} ` });
    make(code, "b", { textContent: run.note });
    last.className = "rv-chips";
    button(last, "Baseline", `Baseline: ${run.name}`, run.baseline ? "no baseline" : "baseline", { ariaPressed: run.baseline });
    button(last, "Overlay", `Overlay: ${run.name}`, run.overlaid ? "no overlay" : "overlay", {
      ariaPressed: run.overlaid,
      disabled: run.subject || model.get("disabled"),
    });
    button(last, "Rename", `Rename ${run.name}`, "", { onclick: () => rename(first, run.name) });
    button(last, "Remove", `Remove ${run.name}`, "remove");
  }

  function draw() {
    if (renaming) return;
    const runs = model.get("rows");
    const focused = table.contains(document.activeElement) && document.activeElement.ariaLabel;
    const [before, subject] = [runs.find((run) => run.role === "before"), runs.find((run) => run.subject)];
    if (runs.length && !table.rows.length) details.open = !subject;
    summary.replaceChildren();
    make(summary, "b", { textContent: `Saved runs (${runs.length})` });
    summary.append(before ? ` before: ${before.name}, after: ${subject.name}` : subject ? ` on show: ${subject.name}` : "");
    table.replaceChildren();
    runs.forEach(drawRow);
    [...table.querySelectorAll("button")].find((button) => button.ariaLabel === focused)?.focus();
  }

  for (const key of ["rows", "disabled"]) model.on(`change:${key}`, draw);
  draw();
}

export default { render };
