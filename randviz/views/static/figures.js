// Draws every [data-figure] under a root as it nears the viewport, so a long page opens at once.

const CONFIG = {
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  toImageButtonOptions: { filename: "randviz", scale: 2 },
};
const AXIS = {
  gridcolor: "rgba(102,112,133,0.15)",
  linecolor: "#c9cfd8",
  zeroline: false,
  automargin: true,
  title: { font: { size: 11 }, standoff: 4 },
};
const TEMPLATE = {
  layout: {
    font: { family: '-apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif', size: 11, color: "#475467" },
    margin: { l: 44, r: 10, t: 18, b: 28 },
    paper_bgcolor: "white",
    plot_bgcolor: "white",
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { namelength: -1, font: { size: 12 } },
    bargap: 0.35,
    xaxis: { ...AXIS, showline: true, ticks: "outside", ticklen: 3, tickcolor: "#c9cfd8" },
    yaxis: { ...AXIS, ticklabelstandoff: 4 },
    annotationdefaults: { showarrow: false },
  },
};

const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

// Unpacked once for each browser tab, and kept apart from any other plotly in the page. Each caller
// fetches it until one has it, since a kernel that is restarted never answers.
function loadPlotly(packed) {
  const shared = (globalThis.randvizLibrary ??= Promise.withResolvers());
  if (!shared.arrived) {
    packed().then((bytes) => {
      if (!shared.arrived) shared.resolve(unpack(bytes));
      shared.arrived = true;
    });
  }
  return shared.promise;
}

async function unpack(bytes) {
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const module = { exports: {} };
  new Function("module", "exports", "define", await new Response(stream).text())(module, module.exports);
  return module.exports;
}

// Outlines the point whose customdata is `picked`.
function markPicked(trace, picked) {
  if (!trace.customdata?.includes(picked)) return;
  const pickedOr = (yes, no) => trace.customdata.map((point) => (point === picked ? yes : no));
  const { color, width = 0 } = trace.marker.line ?? {};
  trace.marker.line = { color: pickedOr("#1c2430", color), width: pickedOr(2, width) };
  if (trace.type !== "bar") Object.assign(trace.marker, { size: pickedOr(12, trace.marker.size), opacity: 1 });
}

function showFigures(root, packed, onPick = () => {}) {
  let plotly, picked;
  const near = new Set();
  const plots = () => [...root.querySelectorAll("[data-figure]")];

  function draw(plot) {
    const width = plot.clientWidth;
    const wanted = `${width} ${picked} ${plot.dataset.figure}`;
    if (!plotly || !width || plot.drawn === wanted) return false;
    const first = !plot.drawn;
    plot.drawn = wanted;
    const { data, layout } = JSON.parse(plot.dataset.figure);
    data.forEach((trace) => markPicked(trace, picked));
    const height = plot.clientHeight;
    plotly.react(plot, data, { ...layout, width, height, uirevision: plot.dataset.figure, template: TEMPLATE }, CONFIG);
    // With a viewBox, print styles can scale the figure to the paper.
    for (const svg of plot.querySelectorAll(".main-svg")) {
      svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    }
    if (first) plot.on("plotly_click", ({ points: [hit] }) => onPick(hit.customdata ?? hit.data.meta?.[hit.pointIndex]));
    return true;
  }

  // One plot to a frame, so that the first is seen at once and the page stays responsive.
  let queue = Promise.resolve();
  function enqueue(plot) {
    queue = queue.then(() => near.has(plot) && draw(plot) && nextFrame()).catch(reportError);
  }

  const resized = new ResizeObserver((entries) => {
    requestAnimationFrame(() => entries.forEach(({ target }) => enqueue(target)));
  });
  const scrolled = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting) near.add(target) && enqueue(target);
        else near.delete(target);
      }
    },
    { rootMargin: "400px" },
  );
  function watch() {
    for (const watcher of [resized, scrolled]) {
      watcher.disconnect();
      plots().forEach((plot) => watcher.observe(plot));
    }
  }

  root.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-unfold]")) return;
    const groups = [...root.querySelectorAll(".rv-group")];
    const open = groups.some((group) => !group.open);
    groups.forEach((group) => (group.open = open));
  });
  addEventListener("beforeprint", () => {
    plots().forEach((plot) => plot.drawn || plot.closest("details:not([open])") || draw(plot));
  });
  loadPlotly(packed).then((loaded) => {
    plotly = loaded;
    watch();
  });

  // Replaces the page, but keeps its drawn plots and whatever the reader has opened or closed.
  // Resolves once the plots in view are drawn.
  async function update(html) {
    const keyed = () => [...root.querySelectorAll("[data-key]")];
    const old = new Map(keyed().map((node) => [node.dataset.key, node]));
    root.innerHTML = html;
    for (const node of keyed()) {
      const earlier = old.get(node.dataset.key);
      old.delete(node.dataset.key);
      if (node.matches("details")) {
        node.openAtFirst = node.open;
        if (earlier && earlier.open !== earlier.openAtFirst) node.open = earlier.open;
      } else if (earlier) {
        earlier.dataset.figure = node.dataset.figure;
        node.replaceWith(earlier);
      }
    }
    for (const gone of old.values()) {
      near.delete(gone);
      if (gone.drawn) plotly.purge(gone);
    }
    watch();
    await nextFrame().then(nextFrame);
    await queue;
  }

  function pick(point) {
    picked = point;
    near.forEach(enqueue);
  }

  return { update, pick };
}
