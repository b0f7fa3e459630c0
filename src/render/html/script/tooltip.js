// One tooltip for the whole page.

import { all, one } from "./dom.js";
import { TERMS } from "./terms.js";

const tooltip = one(document, "#tooltip");

/**
 * @param {string} text
 * @param {number} x
 * @param {number} y
 */
export function showTooltip(text, x, y) {
  tooltip.textContent = text;
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  tooltip.style.left = `${Math.max(8, Math.min(x, innerWidth - width - 24))}px`;
  tooltip.style.top = `${y + height + 16 < innerHeight ? y + 12 : y - height - 28}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

/** Lets each term and sortable heading explain itself, on hover and on focus. */
export function explainTerms() {
  for (const term of all(document, "dfn, th button")) {
    const meaning = term.dataset.meaning ?? TERMS.get(term.textContent.toLowerCase());
    if (!meaning) continue;
    const show = () => {
      const { left, bottom } = term.getBoundingClientRect();
      showTooltip(meaning, left, bottom - 6);
    };
    term.tabIndex = 0;
    term.setAttribute("aria-description", meaning);
    for (const event of ["mouseenter", "focus"]) term.addEventListener(event, show);
    for (const event of ["mouseleave", "blur"]) term.addEventListener(event, hideTooltip);
  }
  addEventListener("keydown", (event) => event.key === "Escape" && hideTooltip());
}
