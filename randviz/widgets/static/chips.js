// A row of toggles. A greyed one stays focusable, and says why when pointed at or pressed.
function render({ model, el }) {
  const row = Object.assign(document.createElement("div"), { className: "rv-chips", role: "group" });
  const why = Object.assign(document.createElement("p"), { className: "rv-why", role: "status" });
  row.ariaLabel = model.get("label");
  el.append(row, why);

  function press(name, reason) {
    why.textContent = reason ?? "";
    if (reason) return;
    const value = model.get("value");
    const toggled = value.includes(name) ? value.filter((other) => other !== name) : [...value, name];
    model.set("value", model.get("multiple") ? toggled : [name]);
    model.save_changes();
  }

  function draw() {
    const focused = row.contains(document.activeElement) && document.activeElement.textContent;
    const [reasons, hints, colours, headings] = ["reasons", "hints", "colours", "headings"].map(
      (key) => new Map(Object.entries(model.get(key))),
    );
    why.textContent = "";
    row.replaceChildren();
    for (const name of model.get("options")) {
      if (headings.has(name)) row.appendChild(document.createElement("small")).textContent = headings.get(name);
      const removable = model.get("removable").includes(name);
      const holder = removable ? row.appendChild(document.createElement("span")) : row;
      const chip = holder.appendChild(document.createElement("button"));
      chip.textContent = name;
      chip.title = reasons.get(name) ?? hints.get(name) ?? "";
      chip.ariaDisabled = reasons.has(name);
      chip.ariaPressed = model.get("value").includes(name) && !reasons.has(name);
      if (colours.has(name)) chip.style.setProperty("--dot", colours.get(name));
      chip.onclick = () => press(name, reasons.get(name));
      if (name === focused) chip.focus();
      if (removable) {
        const cross = Object.assign(holder.appendChild(document.createElement("button")), { textContent: "×" });
        cross.title = cross.ariaLabel = `Remove ${name}`;
        cross.onclick = () => model.send({ remove: name });
      }
    }
  }

  for (const key of ["options", "value", "reasons", "colours", "hints", "removable"]) model.on(`change:${key}`, draw);
  draw();
}

export default { render };
