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
  const size = Math.abs(value);
  const whole = Number.isInteger(value) || size >= 1000;
  return vega.defaultLocale().format(format ?? (whole ? ",.0f" : size < 1e-4 ? ".1e" : ".3r"))(value);
}

function save(url, fileName) {
  Object.assign(document.createElement("a"), { href: url, download: fileName }).click();
}

(async () => {
  const { theme, parts } = JSON.parse(document.getElementById("contents").textContent);
  try {
    for (const node of document.querySelectorAll("figure.table")) showTable(node, parts[node.id]);
    const charts = [...document.querySelectorAll("figure.chart")];
    await Promise.all(charts.map((node) => showFigure(node, parts[node.id], theme)));
  } finally {
    document.body.dataset.ready = "yes";
  }
})();
