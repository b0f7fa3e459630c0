// Sorts and searches tables as the address says, and chooses a row.

import { address, go, rememberOption } from "./address.js";
import { all, fill, make, markCurrent, one } from "./dom.js";
import { inWords } from "./format.js";
import { TERMS } from "./terms.js";

const collator = new Intl.Collator("en", { numeric: true });
const listed = new Set(all(document, ".chooser tbody a").map((link) => link.getAttribute("href")));

/** @param {string} path such as `stages/14` */
export const isListed = (path) => listed.has(`#${path}`);

/**
 * Of a table's links only one is a stop for Tab, and the arrow keys lead to the others.
 * @param {HTMLElement} card
 */
function leaveOneTabStop(card) {
  const links = all(card, "tbody tr:not([hidden]) a");
  const stop = links.find((link) => link.closest("[aria-current]")) ?? links[0];
  for (const link of links) link.tabIndex = link === stop ? 0 : -1;
}

class SortedTable {
  /**
   * @param {HTMLElement} card
   * @param {string} name what its options are called in the address
   */
  constructor(card, name) {
    this.card = card;
    this.name = name;
    this.rows = all(card, "tbody tr");
    this.headings = all(card, "th");
    this.box = card.querySelector("input");
    this.status = make("p", { class: "faint", role: "status", hidden: "" });
    this.shown = { order: "", query: "", path: "" };
    one(card, ".table").before(this.status);
    for (const [column, heading] of this.headings.entries()) {
      heading.replaceChildren(make("button", { type: "button" }, heading.textContent));
      heading.addEventListener("click", () => {
        const goesDown = heading.ariaSort ? heading.ariaSort === "ascending" : !heading.classList.contains("text");
        this.choose("sort", `${column}-${goesDown ? "descending" : "ascending"}`);
      });
    }
    this.box?.addEventListener("input", () => this.choose("find", this.box?.value ?? ""));
  }

  /**
   * @param {string} option
   * @param {string} value
   */
  choose(option, value) {
    rememberOption(`${this.name}.${option}`, value);
    this.follow();
  }

  /** Shows the rows that the address asks for, from their top. */
  follow() {
    const { view, places, options } = address();
    const [order, query] = ["sort", "find"].map((option) => options.get(`${this.name}.${option}`) ?? "");
    const path = places.length && this.card.matches(".document.current > *") ? `#${view}/${places[0]}` : "";
    if (order === this.shown.order && query === this.shown.query && path === this.shown.path) return;
    if (order !== this.shown.order) this.sort(order);
    this.narrow(query, path);
    this.shown = { order, query, path };
    one(this.card, ".table").scrollTop = 0;
    if (this.card.matches(".chooser")) leaveOneTabStop(this.card);
  }

  /** @param {string} order such as `2-descending`, or nothing for the first order */
  sort(order) {
    const [column, direction] = [Number.parseInt(order, 10), order.endsWith("descending") ? -1 : 1];
    for (const [at, heading] of this.headings.entries()) {
      heading.ariaSort = at !== column ? null : direction < 0 ? "descending" : "ascending";
    }
    const rows = this.rows.map((row) => {
      const cell = all(row, "td")[column];
      // An unknown figure has an empty key, and sorts below all others.
      return {
        row,
        text: cell?.textContent ?? "",
        key: cell?.dataset.key === "" ? -Infinity : Number(cell?.dataset.key),
      };
    });
    rows.sort((a, b) => (a.key - b.key || collator.compare(a.text, b.text)) * direction);
    one(this.card, "tbody").append(...rows.map(({ row }) => row));
  }

  /**
   * @param {string} query
   * @param {string} path if there is one, only the rows that link to it stay
   */
  narrow(query, path) {
    if (this.box && this.box.value !== query) this.box.value = query;
    const words = query.toLowerCase().trim().split(/\s+/);
    // As in "stage 52".
    const id = words.length === 2 && words[0] === this.headings[0].textContent.toLowerCase() ? words[1] : null;
    for (const row of this.rows) {
      const cells = all(row, "td:first-child, td.text").map((cell) => cell.textContent.toLowerCase());
      const isFound = id
        ? cells[0].split(".")[0] === id
        : words.every((word) => cells.some((cell) => cell.includes(word)));
      row.hidden = !isFound || (path !== "" && !all(row, "a").some((link) => link.getAttribute("href") === path));
    }
    const [found, total] = [this.rows.filter((row) => !row.hidden), this.rows].map((rows) =>
      inWords.number(rows.length),
    );
    const wayOut = path ? [" ", make("a", { href: path.split("/")[0] }, "Show all")] : [];
    this.status.replaceChildren(
      found === "0" ? `None of these ${total} rows matches.` : `${found} of ${total} rows.`,
      ...wayOut,
    );
    this.status.hidden = !query && !path;
  }
}

/** @param {HTMLElement} card */
function enableChoosing(card) {
  const body = one(card, "tbody");
  body.addEventListener("click", ({ target }) => {
    const row = target instanceof Element && !target.closest("a") ? target.closest("tr") : null;
    if (row) go(one(row, "a").getAttribute("href")?.slice(1) ?? "");
  });
  body.addEventListener("keydown", (event) => {
    const [links, step] = [all(body, "tr:not([hidden]) a"), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!step) return;
    event.preventDefault();
    links[links.findIndex((link) => link.matches(":focus")) + step]?.focus();
  });
}

/** Gives the function that brings every table in line with the address. */
export function enableTables() {
  const tables = all(document, ".view").flatMap((view) => {
    return all(view, ".sortable").map((card, at) => new SortedTable(card, `${view.dataset.view}${at || ""}`));
  });
  for (const heading of all(document, ".card:not(.sortable) th")) {
    if (TERMS.has(heading.textContent.toLowerCase())) heading.replaceChildren(make("dfn", {}, heading.textContent));
  }
  all(document, ".chooser").forEach(enableChoosing);
  return () => {
    for (const table of tables) table.follow();
  };
}

/**
 * Marks the row that links to `path`, and scrolls the table to it if it was not marked before.
 * @param {HTMLElement} view
 * @param {string} path
 */
export function chooseRow(view, path) {
  fill(view, "absent", null);
  one(view, ".chosen").hidden = false;
  const [card, before] = [one(view, ".chooser"), view.querySelector(".chooser tr[aria-current]")];
  markCurrent(all(card, "tbody tr"), (row) => one(row, "a").getAttribute("href") === `#${path}`);
  leaveOneTabStop(card);
  const [table, row] = [one(card, ".table"), one(card, "tr[aria-current]")];
  const below = row.offsetTop - table.scrollTop;
  const isInSight = below >= row.offsetHeight && below + row.offsetHeight <= table.clientHeight;
  if (row !== before && !isInSight && address().places.length) table.scrollTop = row.offsetTop - table.clientHeight / 2;
}

/**
 * Shows nothing in place of a stage or query that the page lacks, and says why.
 * @param {HTMLElement} view
 * @param {string} noun
 * @param {string} id
 */
export function showAbsent(view, noun, id) {
  const ranges = (one(view, '[data-part="absent"]').dataset.ids ?? "")
    .split(" ")
    .map((range) => range.split("-").map(Number));
  const hasRun = ranges.some(([first, last]) => first <= Number(id) && Number(id) <= last);
  const leftOut = `This page has no room for ${noun} ${id}. See it with: emberlens show LOG ${noun} ${id}`;
  fill(view, "absent", hasRun ? leftOut : `No ${noun} ${id} ran in this application.`);
  one(view, ".chosen").hidden = true;
  markCurrent(all(view, ".chooser tbody tr"), () => false);
}
