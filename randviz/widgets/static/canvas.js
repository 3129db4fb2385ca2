// Follows figures.js. plotly.js is fetched from the kernel, so it is no part of the widget's state.
function render({ model, el }) {
  const view = Math.random();
  const packed = () =>
    new Promise((resolve) => {
      model.on("msg:custom", (message, buffers) => message.view === view && resolve(buffers[0]));
      model.send({ view });
    });
  const root = el.appendChild(document.createElement("div"));
  root.className = "rv mathjax_ignore tex2jax_ignore";
  const { update } = showFigures(root, packed, (point) => point === undefined || model.send({ point }));
  model.on("change:html", async () => {
    await update(model.get("html"));
    model.send({ drawn: true });
  });
  update(model.get("html"));
  model.send({ ready: true });
}

export default { render };
