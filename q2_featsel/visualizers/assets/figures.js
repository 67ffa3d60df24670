// Draws each figure to fit the window, with its menu, hover box and exports.
"use strict";

const NARROWEST_DRAWING = 440; // below this, a drawing is scaled down instead
const SAVED = { plot: 480, page: 960, legendColumns: 4 }; // whatever the window's size
const PNG_SCALE = 3;
const PANEL_MARGIN = 60; // room for one panel's axis and the gap beside it
const LEGEND_ENTRY = 150;

async function showFigure(node, figure, theme) {
  const drawing = node.querySelector(".drawing");
  const picked = figure.columns.indexOf(figure.pick);
  const choiceOf = (row) => String(row[picked]);
  const menu = figure.pick ? fillMenu(node, figure.rows.map(choiceOf), figure.firstPick) : null;
  const chosen = () => figure.rows.filter((row) => !menu || choiceOf(row) === menu.value);
  const chosenRows = () => records({ ...figure, rows: chosen() });
  let drawnWidth;

  async function draw() {
    drawnWidth = drawing.clientWidth;
    const width = Math.max(drawnWidth, NARROWEST_DRAWING);
    let spec = fitted(figure.spec, theme, width);
    if (spec.hconcat) {
      await render({ ...spec, config: { ...spec.config, legend: { disable: true } } });
      spec = stretched(spec, width - drawing.firstChild.width.baseVal.value);
    }
    await render(spec);
    while (spec.config.legend.columns > 1 && legendOverflows(drawing.firstChild, width)) {
      spec.config.legend.columns -= 1;
      await render(spec);
    }
  }

  async function render(spec) {
    const rows = chosenRows();
    node.view?.finalize();
    node.view = viewOf(spec, rows, { renderer: "svg", container: drawing });
    node.view.addEventListener("pointermove", (event, item) =>
      hover(event, rowUnder(item, rows), figure.hover),
    );
    await node.view.runAsync();
  }

  const saved = () => viewOf(whole(figure.spec, theme), chosenRows(), { renderer: "none" });
  const makers = {
    svg: async () => new Blob([await saved().toSVG()], { type: "image/svg+xml" }),
    png: async () => {
      const canvas = await saved().toCanvas(PNG_SCALE);
      return new Promise((done) => canvas.toBlob(done));
    },
    tsv: () => asTsv(figure.columns, chosen()),
  };
  offerDownloads(node, makers, () => menu?.value);
  menu?.addEventListener("change", draw);
  drawing.addEventListener("pointerleave", (event) => hover(event));
  await draw();
  new ResizeObserver(() => {
    if (Math.abs(drawing.clientWidth - drawnWidth) > 20) requestAnimationFrame(draw);
  }).observe(drawing);
}

function viewOf(spec, rows, options) {
  const compiled = vegaLite.compile(
    { ...spec, data: { name: "rows" }, datasets: { rows } },
    { logger: vega.logger(vega.Error) },
  );
  return new vega.View(vega.parse(compiled.spec), options);
}

// For saving: the plot has a fixed size, no text is cut, and the picture grows to hold it all.
function whole(spec, theme) {
  const { autosize, ...sized } = fitted(spec, theme, SAVED.page);
  if (autosize) sized.width = SAVED.plot;
  sized.config.legend.columns = SAVED.legendColumns;
  const unlimited = (key, value) => (/^(labelL|titleL|l)imit$/.test(key) ? 0 : value);
  return JSON.parse(JSON.stringify({ ...sized, padding: 12 }, unlimited));
}

// A plain or layered chart fills the width; panels of a fixed width wrap to it.
function fitted(spec, theme, width) {
  const config = vega.mergeConfig(
    theme,
    {
      axisY: { labelLimit: Math.round(width * 0.42) },
      legend: { columns: Math.floor(width / LEGEND_ENTRY) - 1 },
    },
    spec.config ?? {},
  );
  if (spec.facet?.field) {
    const panel = spec.usermeta?.panelWidth ?? spec.spec.width + PANEL_MARGIN;
    return { columns: Math.max(1, Math.floor(width / panel)), ...spec, config };
  }
  if (spec.width || !(spec.mark || spec.layer)) return { ...spec, config };
  return { ...spec, config, width, autosize: { type: "fit-x", contains: "padding" } };
}

function legendOverflows(svg, width) {
  const box = svg.getBoundingClientRect();
  const edge = box.left + (width * box.width) / svg.width.baseVal.value;
  return [...svg.querySelectorAll(".role-legend")].some(
    (legend) => legend.getBoundingClientRect().right > edge,
  );
}

// Charts side by side share the room that their labels leave, in proportion to their widths.
function stretched(spec, room) {
  const total = spec.hconcat.reduce((sum, chart) => sum + chart.width, 0);
  const factor = Math.max(0.5, 1 + room / total);
  const hconcat = spec.hconcat.map((chart) => ({ ...chart, width: chart.width * factor }));
  return { ...spec, hconcat };
}

// A mark stands for its row; a feature's label on an axis, for what all its rows share.
function rowUnder(item, rows) {
  if (item?.mark.role !== "axis-label") return item?.mark.role === "mark" ? item.datum : undefined;
  const own = rows.filter((row) => row.label === item.datum.value);
  const shared = ([name, value]) => own.every((row) => row[name] === value);
  return Object.fromEntries(Object.entries(own[0] ?? {}).filter(shared));
}

function hover(event, datum, fields = []) {
  const box = document.getElementById("hover");
  const shown = fields.filter(([name]) => (datum?.[name] ?? "") !== "");
  box.hidden = shown.length === 0;
  box.replaceChildren(
    ...shown.flatMap(([name, label, naming, format]) => [
      element("span", naming ? `${label} ${datum[naming]}` : label),
      element("b", display(datum[name], format)),
    ]),
  );
  const beside = (at, size, room) => Math.max(4, at + size + 20 > room ? at - size - 12 : at + 12);
  box.style.left = `${beside(event.clientX, box.offsetWidth, innerWidth)}px`;
  box.style.top = `${beside(event.clientY, box.offsetHeight, innerHeight)}px`;
}
