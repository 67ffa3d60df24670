// Tables that sort, search and unfold.
"use strict";

const SPARE_ROWS = 5; // hiding a last few rows would only annoy
const LONGEST_WORD = 24; // a longer one is a hash or a lineage, and is cut until clicked
const EVERY_ROW = "All";

// Text as it may be typed or pasted: any minus sign, no thousands' commas, no sentence around it.
function searchable(text) {
  return text.toLowerCase().replace(/[−–]/g, "-").replace(/(?<=\d),(?=\d{3})|[“”]/g, "");
}

function searchWords(text) {
  return searchable(text).split(/[\s_]+/).map((word) => word.replace(/[,;.…]+$/, "")).filter(Boolean);
}

// A table that does not fit takes the room beside the text, and then wraps its cells.
function fitTable(scroll) {
  const steps = ["wide", "tight"];
  scroll.classList.remove(...steps);
  for (const step of steps) if (scroll.scrollWidth > scroll.clientWidth) scroll.classList.add(step);
}

function showTable(node, table) {
  const search = node.querySelector("input");
  const more = node.querySelector(".more");
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const styles = table.columns.map((_, i) =>
    table.quiet[i] ? "quiet" : table.rows.some((row) => typeof row[i] === "number") ? "number" : "",
  );
  const headings = new Map(table.headings);
  const order = [...headings.keys()].sort((a, b) => table.quiet[a] - table.quiet[b]);
  const searched = [...table.columns.keys()].filter((i) => headings.has(i) || styles[i] !== "number");
  const textOf = (row, i) => String(display(row[i], table.formats[i]));
  const rows = [...table.rows];
  const choiceOf = (row) => textOf(row, table.columns.indexOf(table.pick));
  const menu = table.follows
    ? document.getElementById(table.follows).querySelector("select")
    : table.pick && fillMenu(node, [EVERY_ROW, ...rows.map(choiceOf)]);
  const choice = () => (menu && (table.follows || menu.selectedIndex > 0) ? menu.value : undefined);
  let folded = true;
  let found;

  function fill() {
    const words = searchWords(search.value);
    const holds = (text) => words.every((word) => text.includes(word));
    found = rows
      .filter((row) => choice() === undefined || choiceOf(row) === choice())
      .filter((row) => !words.length || holds(searchable(searched.map((i) => textOf(row, i)).join(" "))));
    const foldable = found.length > table.foldedRows + SPARE_ROWS;
    const shown = folded && foldable ? found.slice(0, table.foldedRows) : found;
    const body = document.createElement("tbody");
    for (const row of shown) {
      body.appendChild(element("tr")).append(...order.map((i) => cell(row, i)));
    }
    node.querySelector("tbody").replaceWith(body);
    node.querySelector(".count span").textContent =
      (shown.length < rows.length ? `${display(shown.length)} of ${display(rows.length)} rows.` : "") +
      (found.length < rows.length ? ` The downloads hold the ${display(found.length)} that match.` : "");
    more.hidden = !foldable;
    more.textContent = folded ? `Show all ${display(found.length)}` : "Show fewer";
  }

  function cell(row, i) {
    const [text, style] = [textOf(row, i), styles[i]];
    const box = element("td", "", style);
    const content = box.appendChild(element("div"));
    content.append(element("bdi", text));
    const ends = table.intervals[i].filter((end) => row[end] !== null);
    if (ends.length) {
      content.append(" ", element("small", `(${ends.map((end) => display(row[end], table.formats[i])).join(", ")})`));
    }
    if (style !== "quiet" && text.length > LONGEST_WORD && !/\s/.test(text)) box.className = "code";
    if (style === "quiet" && /[;|]/.test(text)) box.classList.add("lineage");
    if (/quiet|code/.test(box.className)) Object.assign(content, { title: text, tabIndex: 0 });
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
    heading.append(element("button", headings.get(i)));
    heading.addEventListener("click", () => sortBy(i, heading));
    node.querySelector("thead tr").append(heading);
  }
  search.hidden = rows.length < 2;
  search.addEventListener("input", fill);
  more.addEventListener("click", () => {
    folded = !folded;
    fill();
  });
  menu?.addEventListener("change", fill);
  const makers = {
    tsv: () => asTsv(table.columns, found),
    json: () =>
      new Blob([JSON.stringify(records({ ...table, rows: found }), null, 1)], { type: "application/json" }),
  };
  offerDownloads(node, makers, () => `${choice() ?? ""} ${search.value}`);
  fill();
  const scroll = node.querySelector(".scroll");
  fitTable(scroll);
  addEventListener("resize", () => fitTable(scroll));
}
