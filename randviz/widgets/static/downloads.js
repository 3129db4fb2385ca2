// Files come over the widget's own channel, so the server needs to serve none.
function render({ model, el }) {
  const view = Math.random();
  el.classList.add("rv-downloads");
  for (const format of model.get("formats")) {
    const button = el.appendChild(document.createElement("button"));
    button.textContent = format;
    button.title = `Download as ${format}`;
    button.onclick = ({ detail }) => detail > 1 || model.send({ format, view });
  }
  model.on("msg:custom", (message, buffers) => {
    if (message.view !== view) return;
    const href = URL.createObjectURL(new Blob(buffers));
    Object.assign(document.createElement("a"), { href, download: message.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

export default { render };
