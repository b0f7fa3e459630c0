// The chosen query's plan as a tree, and the chosen operator's metrics.

import { all, fill, make, one } from "./dom.js";
import { chooseRow } from "./tables.js";

/**
 * @typedef {object} Operator
 * @property {number | null} parent
 * @property {string} name
 * @property {string} label
 * @property {string} description
 * @property {string | null} rows
 * @property {string | null} time
 * @property {boolean} hot
 * @property {number[]} stages
 * @property {[string, string][]} metrics
 */
/** @typedef {{ id: number, label: string, description: string, error: string | null, operators: Operator[] }} Query */

const NODE = { width: 250, height: 44, across: 264, down: 60 };

/**
 * Each leaf has a column, and each other operator stands midway over its inputs, which follow it in the list.
 * @param {Operator[]} operators
 */
function layOutPlan(operators) {
  const parents = new Set(operators.map(({ parent }) => parent));
  /** @type {{ top: number, left: number, inputs: number[] }[]} */
  const places = [];
  let leaves = 0;
  for (const [at, { parent }] of operators.entries()) {
    const top = parent === null ? 0 : places[parent].top + NODE.down;
    places.push({ top, left: parents.has(at) ? 0 : NODE.across * leaves++, inputs: [] });
  }
  for (const [at, { parent }] of [...operators.entries()].reverse()) {
    const { inputs } = places[at];
    if (inputs.length) places[at].left = (inputs[0] + inputs[inputs.length - 1]) / 2;
    if (parent !== null) places[parent].inputs.push(places[at].left);
  }
  return places;
}

/** @param {ReturnType<typeof layOutPlan>} places */
function planEdges(places) {
  const lines = places.flatMap(({ top, left, inputs }) => {
    const [middle, half] = [NODE.width / 2, (NODE.down - NODE.height) / 2];
    return inputs.map((input) => `M${left + middle} ${top + NODE.height}v${half}H${input + middle}v${half}`);
  });
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", lines.join(""));
  svg.append(path);
  return svg;
}

/** @param {Operator} operator */
function operatorDetails({ name, description, stages, metrics }) {
  const links = stages.map((stage) => make("a", { href: `#stages/${stage}` }, `Stage ${stage}`));
  const facts = metrics.flatMap(([metric, value]) => [make("dt", {}, metric), make("dd", {}, value)]);
  return [
    make("h3", {}, name),
    make("p", { class: "links" }, ...links),
    make("pre", { tabindex: "0" }, description),
    make("dl", { class: "facts" }, ...facts),
  ];
}

/**
 * @param {HTMLElement} card
 * @param {Operator[]} operators
 */
function showPlan(card, operators) {
  const [frame, places] = [one(card, ".plan"), layOutPlan(operators)];
  const choose = (/** @type {number} */ chosen) => {
    for (const [at, node] of all(frame, "button").entries()) node.ariaPressed = String(at === chosen);
    one(card, "aside").replaceChildren(...operatorDetails(operators[chosen]));
  };
  const reveal = (/** @type {number} */ at) => {
    choose(at);
    const [left, top] = [(places[at].left + NODE.width / 2) * scale, places[at].top * scale];
    frame.scrollTo(left - frame.clientWidth / 2, top - frame.clientHeight / 2);
  };
  const nodes = operators.map(({ name, label, rows, time, hot }, at) => {
    const style = `left:${places[at].left}px;top:${places[at].top}px;width:${NODE.width}px;height:${NODE.height}px`;
    const [title, figures] = [
      label.includes(" ") ? label : name,
      [hot && "hot", rows, time, name.endsWith("Join") && name].filter(Boolean).join(" \u00b7 "),
    ];
    const lines = [make("b", {}, title), make("span", { class: "faint" }, figures)];
    const node = make(
      "button",
      { type: "button", class: hot ? "hot" : figures ? "" : "plain", style, title: `${name}: ${label}` },
      ...lines,
    );
    node.addEventListener("click", () => choose(at));
    return node;
  });
  const [width, height] = [Math.max(...places.map(({ left }) => left)), Math.max(...places.map(({ top }) => top))];
  const mustFit = document.querySelector(".printing, .shortcuts :checked");
  const scale = mustFit
    ? Math.min(1, (frame.clientWidth - 24) / (width + NODE.width), 640 / (height + NODE.height))
    : 1;
  const style = `width:${width + NODE.width}px;height:${height + NODE.height}px;zoom:${scale}`;
  frame.replaceChildren(make("div", { style }, planEdges(places), ...nodes));

  const hot = [...operators.keys()].filter((at) => operators[at].hot);
  const shortcuts = hot.map((at) => {
    const button = make("button", { type: "button" }, `Hot: ${operators[at].label}, ${operators[at].time}`);
    button.addEventListener("click", () => reveal(at));
    return button;
  });
  one(card, '[data-part="hot"]').replaceChildren(...shortcuts);
  reveal(hot[0] ?? 0);
}

/**
 * @param {HTMLElement} view
 * @param {Query[]} queries
 * @returns {import("./dom.js").Draw}
 */
export function sqlView(view, queries) {
  const card = one(view, ".chosen");
  let chosen = queries[0];
  one(card, "input").addEventListener("change", () => chosen.operators.length && showPlan(card, chosen.operators));
  return (place) => {
    const asked = queries.find(({ id }) => String(id) === place);
    chosen = asked ?? chosen;
    chooseRow(view, `#sql/${chosen.id}`);
    one(card, "h2").textContent = `Query ${chosen.id}: ${chosen.label}`;
    fill(card, "description", chosen.label.includes(chosen.description) ? null : chosen.description);
    const isMissing = place && !asked;
    fill(
      card,
      "error",
      isMissing ? `Query ${place} is too small to be in this report; this is ${chosen.id}.` : chosen.error,
    );
    if (chosen.operators.length) return showPlan(card, chosen.operators);
    const reason = `This report has no plan for it. Narrow the report with --query ${chosen.id} to see it.`;
    one(card, ".plan").replaceChildren(make("p", { class: "missing" }, reason));
    for (const part of all(card, 'aside, [data-part="hot"]')) part.replaceChildren();
  };
}
