// Looks after the dashboard as a whole. JupyterLab and Voila let a widget see its kernel.
const LOOK_MS = 500;
const SAVED = "Finished points are saved, in randviz-runs.";

function render({ model, el }) {
  const banner = Object.assign(document.createElement("p"), { className: "rv-gone rv-bad", role: "alert" });
  el.append(banner);
  const kernel = model.widget_manager?.kernel;
  const served = document.body.classList.contains("rv-served");
  let board, ended, misses = 0;

  const onStatus = (_, status) => (ended ||= /restarting|dead|terminating/.test(status));
  kernel?.statusChanged?.connect(onStatus);

  // The form sticks just under the bar, which grows with its notices.
  const barSize = new ResizeObserver(([{ target }]) => {
    requestAnimationFrame(() => board.style.setProperty("--bar-height", `${target.offsetHeight}px`));
  });

  function trouble() {
    if (ended || kernel?.isDisposed) {
      return `The dashboard's kernel has ended. ${SAVED} ${served ? "Reload the page, or start randviz dashboard again." : "Run its cell again."}`;
    }
    misses = (kernel?.connectionStatus ?? "connected") === "connected" ? 0 : misses + 1;
    if (misses < 2) return "";
    return `The server does not answer. ${SAVED}${served ? " If it has stopped, start randviz dashboard again and open its new address." : ""}`;
  }

  function onClick(event) {
    // A kernel that is in `board.wait()` reads no messages, but an interrupt reaches it.
    if (event.target.closest(".rv-cancel") && model.get("waiting") && kernel?.interrupt) {
      event.stopPropagation();
      kernel.interrupt();
    }
    // In a narrow panel the results are under the form.
    const [side, main] = [".rv-side", ".rv-main"].map((name) => board.querySelector(name));
    const stacked = side.offsetLeft === main.offsetLeft;
    if (event.target.closest(".rv-go") && stacked) main.scrollIntoView();
  }

  function look() {
    if (!board && (board = el.closest(".rv-board"))) {
      board.addEventListener("click", onClick, true);
      barSize.observe(el.closest(".rv-bar"));
    }
    if (!board) return;
    const text = trouble();
    if (banner.textContent !== text) banner.textContent = text;
    for (const controls of board.querySelectorAll(".rv-side, .rv-bar .rv-row, .rv-tools, .rv-nsight, .rv-runs table")) {
      controls.inert = Boolean(text);
    }
    // ipywidgets gives these no names.
    board.querySelectorAll(".noUi-handle").forEach((handle, index) => {
      handle.ariaLabel ??= `${index ? "Largest" : "Smallest"} size, as a power of two`;
    });
    board.querySelector(".rv-status")?.setAttribute("role", "status");
  }

  const timer = setInterval(look, LOOK_MS);
  requestAnimationFrame(look);
  return () => {
    clearInterval(timer);
    barSize.disconnect();
    kernel?.statusChanged?.disconnect(onStatus);
  };
}

export default { render };
