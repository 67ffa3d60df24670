// Saves files from memory. QIIME 2 View serves a page through a service worker, which Chromium
// bypasses for <a download>, so such a link to a file of the page would find nothing.
"use strict";

const LONGEST_NAME_PART = 60;
const LONGEST_NAME_BYTES = 200;

function save(blob, name) {
  const link = Object.assign(element("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
}

// Ends at a whole word.
function shortened(part) {
  const letters = [...part];
  if (letters.length <= LONGEST_NAME_PART) return part;
  return letters.slice(0, LONGEST_NAME_PART + 1).join("").replace(/-[^-]*$/, "");
}

// What the part shows, what the reader picked, and what the page is about.
function fileName(node, choice, extension) {
  const about = [node.dataset.title, choice, document.querySelector("header p")?.textContent];
  const words = (text) => (text?.match(/[\p{L}\p{N}]+/gu) ?? []).join("-");
  const parts = about.map(words).filter(Boolean);
  const name = [...parts.map(shortened).join("_")];
  while (new Blob(name).size > LONGEST_NAME_BYTES) name.pop();
  return `${name.join("") || node.id}.${extension}`;
}

// `makers` gives a Blob for each extension, and `choice` what the reader has picked by then.
function offerDownloads(node, makers, choice) {
  for (const control of node.querySelectorAll(".downloads > *")) {
    const extension = control.textContent.toLowerCase();
    control.addEventListener("click", async (event) => {
      event.preventDefault();
      save(await makers[extension](), fileName(node, choice(), extension));
    });
  }
}

// A file that is too large to hold in the page. From file:// nothing can be fetched.
function offerFile(link) {
  const name = fileName(link, "", link.pathname.match(/\.([a-z.]+)$/)[1]);
  if (location.protocol === "file:") return link.setAttribute("download", name);
  link.addEventListener("click", async (event) => {
    event.preventDefault();
    save(await (await fetch(link.href)).blob(), name);
  });
}

// As downloads.py writes the whole table.
function asTsv(columns, rows) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const text = /^\s*[=+\-@]/.test(value) && !/^[+-]\d+(\.\d+)?$/.test(value) ? `'${value}` : value;
    return /[\t\n\r"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = [columns, ...rows].map((row) => `${row.map(cell).join("\t")}\n`);
  return new Blob(lines, { type: "text/tab-separated-values" });
}
