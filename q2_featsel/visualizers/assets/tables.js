// Tables that sort, search and unfold.
"use strict";

const SPARE_ROWS = 5; // hiding a last few rows would only annoy

function showTable(node, table) {
  const search = node.querySelector("input");
  const more = node.querySelector(".more");
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const styles = table.columns.map((_, i) =>
    table.quiet[i] ? "quiet" : table.rows.some((row) => typeof row[i] === "number") ? "number" : "",
  );
  const order = [...table.columns.keys()].sort((a, b) => table.quiet[a] - table.quiet[b]);
  const textOf = (row, i) => String(display(row[i], table.formats[i]));
  const rows = [...table.rows];
  let folded = true;

  function fill() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = rows.filter((row) =>
      words.every((word) => order.some((i) => textOf(row, i).toLowerCase().includes(word))),
    );
    const foldable = found.length > table.foldedRows + SPARE_ROWS;
    const shown = folded && foldable ? found.slice(0, table.foldedRows) : found;
    const body = document.createElement("tbody");
    for (const row of shown) {
      body.appendChild(element("tr")).append(...order.map((i) => cell(textOf(row, i), styles[i])));
    }
    node.querySelector("tbody").replaceWith(body);
    node.querySelector(".count span").textContent =
      shown.length < rows.length ? `${display(shown.length)} of ${display(rows.length)} rows.` : "";
    more.hidden = !foldable;
    more.textContent = folded ? `Show all ${display(found.length)}` : "Show fewer";
  }

  function cell(text, style) {
    const box = element("td", "", style);
    const content = box.appendChild(element("div"));
    content.append(element("bdi", text));
    if (style === "quiet") Object.assign(content, { title: text, tabIndex: 0 });
    return box;
  }

  function sortBy(i, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of node.querySelectorAll("th")) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = styles[i] === "number" ? (a, b) => a - b : byName;
    rows.sort((a, b) => (a[i] === null) - (b[i] === null) || sign * compare(a[i], b[i]));
    fill();
  }

  for (const i of order) {
    const heading = Object.assign(element("th", "", styles[i]), { scope: "col" });
    heading.append(element("button", table.columns[i]));
    heading.addEventListener("click", () => sortBy(i, heading));
    node.querySelector("thead tr").append(heading);
  }
  search.hidden = rows.length < 2;
  search.addEventListener("input", fill);
  more.addEventListener("click", () => {
    folded = !folded;
    fill();
  });
  // From file://, browsers open a linked JSON file instead of saving it.
  node.querySelector(".json").addEventListener("click", (event) => {
    event.preventDefault();
    const file = new Blob([JSON.stringify(records(table), null, 1)], { type: "application/json" });
    save(URL.createObjectURL(file), `${node.id}.json`);
  });
  fill();
}
