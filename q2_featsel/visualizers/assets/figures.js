// Draws each figure to fit the window, with its menu, hover box and exports.
"use strict";

const NARROWEST_DRAWING = 440; // below this, a drawing is scaled down instead
const PNG_SCALE = 3;
const PANEL_MARGIN = 60; // room for one panel's axis and the gap beside it
const LEGEND_ENTRY = 150;

async function showFigure(node, figure, theme) {
  const drawing = node.querySelector(".drawing");
  const menu = node.querySelector("select");
  const choiceOf = (row) => String(row[figure.pick]);
  let drawnWidth;

  async function draw() {
    drawnWidth = drawing.clientWidth;
    const rows = records(figure).filter((row) => !menu || choiceOf(row) === menu.value);
    const spec = fitted(figure.spec, theme, Math.max(drawnWidth, NARROWEST_DRAWING));
    const compiled = vegaLite.compile({ ...spec, data: { name: "rows" }, datasets: { rows } });
    node.view?.finalize();
    node.view = new vega.View(vega.parse(compiled.spec), { renderer: "svg", container: drawing });
    node.view.addEventListener("pointermove", (event, item) => hover(event, item, figure.hover));
    await node.view.runAsync();
  }

  if (menu) {
    for (const choice of new Set(records(figure).map(choiceOf))) menu.add(new Option(choice, choice));
    menu.addEventListener("change", draw);
  }
  for (const button of node.querySelectorAll(".downloads button")) {
    button.addEventListener("click", async () => {
      const scale = button.value === "png" ? PNG_SCALE : 1;
      save(await node.view.toImageURL(button.value, scale), `${node.id}.${button.value}`);
    });
  }
  drawing.addEventListener("pointerleave", (event) => hover(event));
  await draw();
  new ResizeObserver(() => {
    if (Math.abs(drawing.clientWidth - drawnWidth) > 20) requestAnimationFrame(draw);
  }).observe(drawing);
}

// A plain or layered chart fills the width; panels of a fixed width wrap to it.
function fitted(spec, theme, width) {
  const config = vega.mergeConfig(
    theme,
    {
      axisY: { labelLimit: Math.round(width * 0.42) },
      legend: { columns: Math.floor(width / LEGEND_ENTRY) },
    },
    spec.config ?? {},
  );
  if (spec.facet?.field) {
    const panel = spec.spec.width + (spec.usermeta?.panelMargin ?? PANEL_MARGIN);
    return { columns: Math.max(1, Math.floor(width / panel)), ...spec, config };
  }
  if (spec.width || !(spec.mark || spec.layer)) return { ...spec, config };
  return { ...spec, config, width, autosize: { type: "fit-x", contains: "padding" } };
}

function hover(event, item, fields = []) {
  const box = document.getElementById("hover");
  const datum = item?.mark.role === "mark" ? item.datum : undefined;
  const shown = fields.filter(([name]) => (datum?.[name] ?? "") !== "");
  box.hidden = shown.length === 0;
  box.replaceChildren(
    ...shown.flatMap(([name, label]) => [element("span", label), element("b", display(datum[name]))]),
  );
  const beside = (at, size, room) => Math.max(4, at + size + 20 > room ? at - size - 12 : at + 12);
  box.style.left = `${beside(event.clientX, box.offsetWidth, innerWidth)}px`;
  box.style.top = `${beside(event.clientY, box.offsetHeight, innerHeight)}px`;
}
