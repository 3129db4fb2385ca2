// Follows figures.js. plotly.js is fetched from the kernel, so it is no part of the widget's state.
function render({ model, el }) {
  const packed = () =>
    new Promise((resolve) => {
      model.on("msg:custom", (message, buffers) => message.plotly && resolve(buffers[0]));
      model.send({ plotly: true });
    });
  const root = el.appendChild(document.createElement("div"));
  root.className = "rv mathjax_ignore tex2jax_ignore";
  el.classList.add("rv-canvas");
  const { update, pick } = showFigures(root, packed, (point) => point == null || model.send({ point }));
  model.on("change:html", async () => {
    await update(model.get("html"));
    try {
      model.send({ drawn: true });
    } catch {
      // The page began to close, or lost its kernel, while it was drawing.
    }
  });
  model.on("change:picked", () => pick(model.get("picked")));
  model.on("msg:custom", ({ reveal }) => reveal && root.querySelector(reveal)?.scrollIntoView());
  pick(model.get("picked"));
  update(model.get("html"));
  model.send({ ready: true });
}

export default { render };
