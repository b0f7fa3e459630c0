// Sorts and searches tables, and chooses a row.

import { all, make, markCurrent, one } from "./dom.js";
import { TERMS } from "./terms.js";

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {HTMLElement} card
 * @param {HTMLElement} heading
 * @param {number} column
 */
function sortBy(card, heading, column) {
  const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : !heading.classList.contains("text");
  for (const other of all(card, "th")) other.ariaSort = null;
  heading.ariaSort = isDescending ? "descending" : "ascending";
  const rows = all(card, "tbody tr").map((row) => {
    const cell = all(row, "td")[column];
    // An unknown figure has an empty key, and sorts below zero.
    return { row, text: cell.textContent, key: Number(cell.dataset.key === "" ? -1 : cell.dataset.key) };
  });
  rows.sort((a, b) => (a.key - b.key || collator.compare(a.text, b.text)) * (isDescending ? -1 : 1));
  one(card, "tbody").append(...rows.map(({ row }) => row));
}

/**
 * @param {HTMLElement} card
 * @param {string} query
 */
function search(card, query) {
  const words = query.toLowerCase().split(" ");
  for (const row of all(card, "tbody tr")) {
    const cells = all(row, "td:first-child, td.text").map((cell) => cell.textContent.toLowerCase());
    row.hidden = !words.every((word) => cells.some((cell) => cell.includes(word)));
  }
}

export function enableTables() {
  for (const card of all(document, ".sortable")) {
    all(card, "th").forEach((heading, column) => {
      heading.replaceChildren(make("button", { type: "button" }, heading.textContent));
      heading.addEventListener("click", () => sortBy(card, heading, column));
    });
    const box = card.querySelector("input");
    box?.addEventListener("input", () => search(card, box.value));
  }
  for (const heading of all(document, ".card:not(.sortable) th")) {
    if (TERMS.has(heading.textContent.toLowerCase())) heading.replaceChildren(make("dfn", {}, heading.textContent));
  }
  for (const row of all(document, ".chooser tbody tr")) {
    row.addEventListener("click", () => location.assign(one(row, "a").getAttribute("href") ?? ""));
  }
}

/**
 * Marks the row that links to `address`, and scrolls the table to it.
 * @param {HTMLElement} view
 * @param {string} address
 */
export function chooseRow(view, address) {
  markCurrent(all(view, ".chooser tbody tr"), (row) => one(row, "a").getAttribute("href") === address);
  const [table, row] = [one(view, ".chooser .table"), one(view, ".chooser tr[aria-current]")];
  const below = row.offsetTop - table.scrollTop;
  if (below < row.offsetHeight || below + row.offsetHeight > table.clientHeight) {
    table.scrollTop = row.offsetTop - table.clientHeight / 2;
  }
}
