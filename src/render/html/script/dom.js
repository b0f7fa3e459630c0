// Finds and makes elements. Text only ever enters the page as a text node.

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement}
 */
export function one(parent, selector) {
  const found = parent.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export function all(parent, selector) {
  return [...parent.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * Fills a named part of a view, and hides it if there is no text.
 * @param {ParentNode} parent
 * @param {string} part
 * @param {string | null} text
 */
export function fill(parent, part, text) {
  const element = one(parent, `[data-part="${part}"]`);
  element.textContent = text;
  element.hidden = !text;
}

/**
 * Marks one element of a group as the current one.
 * @param {HTMLElement[]} group
 * @param {(element: HTMLElement) => boolean} isCurrent
 */
export function markCurrent(group, isCurrent) {
  for (const element of group) element.ariaCurrent = isCurrent(element) ? "true" : null;
}

/**
 * Draws a view. `places` follow its name in the address, as a stage's id does.
 * @typedef {(places: string[]) => void} Draw
 */
