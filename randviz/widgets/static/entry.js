// A box with buttons. Enter presses the first, and the text travels with the press.
function render({ model, el }) {
  const make = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const form = make(el, "form", { className: "rv-entry" });
  const input = make(form, "input", { type: "text", placeholder: model.get("placeholder"), ariaLabel: model.get("label") });
  const options = make(form, "datalist", { id: `rv-${Math.random()}` });
  const error = make(el, "p", { className: "rv-why rv-bad", role: "alert" });
  input.setAttribute("list", options.id);
  for (const [textContent, title] of Object.entries(model.get("actions"))) make(form, "button", { textContent, title });

  form.onsubmit = (event) => {
    event.preventDefault();
    model.send({ text: input.value, action: event.submitter.textContent });
  };
  // JupyterLab cancels the input event by which Enter would submit the form.
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    form.querySelector("button").click();
  };
  input.oninput = () => (error.textContent = "");
  model.on("msg:custom", (answer) => {
    if (answer.text !== input.value) return;
    error.textContent = answer.error;
    if (answer.error) error.scrollIntoView({ block: "nearest" });
    else input.value = "";
  });
  const offer = () => options.replaceChildren(...model.get("options").map((name) => new Option(name, name)));
  model.on("change:options", offer);
  offer();
}

export default { render };
