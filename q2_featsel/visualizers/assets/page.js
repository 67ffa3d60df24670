// Brings the page to life, and holds what figures and tables share.
// Users' text only ever reaches the document through textContent.
"use strict";

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function records({ columns, rows }) {
  return rows.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]])));
}

function display(value, format) {
  if (typeof value !== "number") return value ?? "";
  if (value === 0 && /[pr]$/.test(format)) return "0";
  // A feature that one sample has is not absent.
  if (format === ".0%" && value > 0 && value < 0.005) return "<1%";
  if (format === ".0%" && value < 1 && value >= 0.995) return ">99%";
  const size = Math.abs(value);
  if (/g$/.test(format) && value && size < 1e-3) format = format.replace(/\d/, (n) => n - 1).replace("g", "e");
  const whole = Number.isInteger(value) || size >= 1000;
  return vega.defaultLocale().format(format ?? (whole ? ",.0f" : size < 1e-4 ? ".1e" : ".3r"))(value);
}

// The choice is kept in the history, so that Back returns to it. A browser's own restoring would
// change the menu alone.
function fillMenu(node, choices, first) {
  const menu = node.querySelector("select");
  for (const choice of new Set(choices)) menu.add(new Option(choice, choice));
  menu.value = history.state?.[node.id] ?? first ?? menu.value;
  menu.addEventListener("change", () => {
    history.replaceState({ ...history.state, [node.id]: menu.value }, "");
  });
  return menu;
}

function offerCopy(node) {
  const button = node.querySelector("button");
  const paragraphs = [...node.querySelectorAll("p")];
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(paragraphs.map((p) => p.textContent).join("\n\n"));
    } catch {
      // A frame, or a page served without https, may be denied the clipboard.
      getSelection().selectAllChildren(paragraphs[0].parentNode);
      if (!document.execCommand("copy")) return;
    }
    node.querySelector("[role=status]").textContent = "Copied";
  });
}

(async () => {
  const { theme, parts } = JSON.parse(document.getElementById("contents").textContent);
  const each = (selector, show) =>
    [...document.querySelectorAll(selector)].map((node) => show(node, parts[node.id], theme));
  try {
    each(".methods", offerCopy);
    each("a.file", offerFile);
    const drawn = each("figure.chart", showFigure); // first, as a table may follow a figure's menu
    each("figure.table", showTable);
    await Promise.all(drawn);
  } finally {
    document.body.dataset.ready = "yes";
  }
})();
