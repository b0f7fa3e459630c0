// The chosen query's plan as a tree, and the chosen operator's metrics.

import { address, rememberOption, rememberPath } from "./address.js";
import { fill, make, markCurrent, one } from "./dom.js";
import { chooseRow, isListed, showAbsent } from "./tables.js";

/**
 * @typedef {object} Operator
 * @property {number | null} parent
 * @property {string} name
 * @property {string} label
 * @property {string} description
 * @property {string | null} rows
 * @property {string | null} time its own
 * @property {number | null} pipeline
 * @property {string | null} counted its stage's time, if this is where it is counted
 * @property {boolean} hot
 * @property {number[]} stages
 * @property {[string, string][]} metrics
 */
/** @typedef {{ id: number, label: string, description: string, error: string | null, operators: Operator[], ranking: number[] }} Query */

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

/**
 * The lines between operators, over a band for each pipeline.
 * @param {Operator[]} operators
 * @param {ReturnType<typeof layOutPlan>} places
 */
function planEdges(operators, places) {
  const [middle, half] = [NODE.width / 2, (NODE.down - NODE.height) / 2];
  const [bands, joints, lines] = /** @type {string[][]} */ ([[], [], []]);
  for (const [at, { parent, pipeline }] of operators.entries()) {
    const { left, top } = places[at];
    if (pipeline !== null) bands.push(`M${left} ${top}h${NODE.width}v${NODE.height}h${-NODE.width}z`);
    if (parent === null) continue;
    const line = `M${places[parent].left + middle} ${top - 2 * half}v${half}H${left + middle}v${half}`;
    lines.push(line);
    if (pipeline === null || operators[parent].pipeline !== pipeline) continue;
    const [from, to] = [Math.max(left, places[parent].left), Math.min(left, places[parent].left) + NODE.width];
    joints.push(
      from < to ? `M${from} ${top}H${to}v${-2 * half}H${from}z` : `${line}v${-half}H${places[parent].left + middle}z`,
    );
  }
  const element = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = element("svg");
  for (const [name, parts] of Object.entries({ band: bands, "band joint": joints, line: lines })) {
    const path = svg.appendChild(element("path"));
    path.setAttribute("class", name);
    path.setAttribute("d", parts.join(""));
  }
  return svg;
}

/** @param {Operator} operator */
function operatorDetails({ name, description, stages, metrics }) {
  const links = stages
    .filter((stage) => isListed(`stages/${stage}`))
    .map((stage) => make("a", { href: `#stages/${stage}` }, `Stage ${stage}`));
  const facts = metrics.flatMap(([metric, value]) => [make("dt", {}, metric), make("dd", {}, value)]);
  return [
    make("h3", {}, name),
    make("p", { class: "links" }, ...links),
    make("pre", { tabindex: "0" }, description),
    make("dl", { class: "facts" }, ...facts),
  ];
}

/** @param {Operator} operator */
const operatorTitle = ({ name, label }) => (label.includes(" ") ? label : name);

/**
 * @param {HTMLElement} card
 * @param {Query} query
 * @param {number} first the operator to choose
 */
function showPlan(card, { id, operators, ranking }, first) {
  const [frame, places] = [one(card, ".plan"), layOutPlan(operators)];
  const [width, height] = [Math.max(...places.map(({ left }) => left)), Math.max(...places.map(({ top }) => top))];
  const mustFit = document.querySelector(".printing, .shortcuts :checked");
  const fitted = Math.min(1, (frame.clientWidth - 24) / (width + NODE.width), 640 / (height + NODE.height));
  const scale = mustFit ? fitted : 1;
  const mark = (/** @type {number} */ chosen) => {
    for (const [at, node] of nodes.entries()) node.ariaPressed = String(at === chosen);
    markCurrent(rows, (row) => row === rows[ranking.indexOf(chosen)]);
    one(card, "aside").replaceChildren(...operatorDetails(operators[chosen]));
  };
  const choose = (/** @type {number} */ at) => {
    mark(at);
    rememberPath("sql", String(id), String(at));
  };
  const reveal = (/** @type {number} */ at) => {
    const [left, top] = [(places[at].left + NODE.width / 2) * scale, places[at].top * scale];
    frame.scrollTo(left - frame.clientWidth / 2, top - frame.clientHeight / 2);
  };
  const nodes = operators.map((operator, at) => {
    const { name, label, rows, time, counted, hot } = operator;
    const style = `left:${places[at].left}px;top:${places[at].top}px;width:${NODE.width}px;height:${NODE.height}px`;
    const figures = [hot ? `hot: ${counted}` : time, rows, name.endsWith("Join") && name]
      .filter(Boolean)
      .join(" \u00b7 ");
    const node = make(
      "button",
      { type: "button", class: hot ? "hot" : figures ? "" : "plain", style, title: `${name}: ${label}` },
      make("b", {}, operatorTitle(operator)),
      make("span", { class: "faint" }, figures),
    );
    node.addEventListener("click", () => choose(at));
    return node;
  });
  const rows = ranking.map((at) => {
    const { counted, time, rows } = operators[at];
    const name = make("td", { class: "text" }, make("button", { type: "button" }, operatorTitle(operators[at])));
    const row = make("tr", {}, name, ...[counted, time, rows].map((figure) => make("td", {}, figure ?? "")));
    row.addEventListener("click", () => {
      choose(at);
      reveal(at);
    });
    return row;
  });
  const style = `width:${width + NODE.width}px;height:${height + NODE.height}px;zoom:${scale}`;
  frame.replaceChildren(make("div", { style }, planEdges(operators, places), ...nodes));
  one(card, ".operators tbody").replaceChildren(...rows);
  mark(first);
  reveal(first);
}

/**
 * @param {HTMLElement} view
 * @param {Query[]} queries
 * @returns {import("./dom.js").Draw}
 */
export function sqlView(view, queries) {
  const card = one(view, ".chosen");
  const fit = /** @type {HTMLInputElement} */ (one(card, "input"));
  /** @type {import("./dom.js").Draw} */
  const draw = ([place = String(queries[0].id), operator]) => {
    const chosen = queries.find(({ id }) => String(id) === place);
    if (!chosen) return showAbsent(view, "query", place);
    chooseRow(view, `sql/${chosen.id}`);
    fit.checked = address().options.has("fit");
    one(card, "h2").textContent = `Query ${chosen.id}: ${chosen.label}`;
    fill(card, "description", chosen.label.includes(chosen.description) ? null : chosen.description);
    fill(card, "error", chosen.error);
    one(card, ".operators").hidden = !chosen.ranking.length;
    const first = Number(operator) in chosen.operators ? Number(operator) : (chosen.ranking[0] ?? 0);
    if (chosen.operators.length) return showPlan(card, chosen, first);
    const reason = `This report has no plan for it. See it with: emberlens show LOG query ${chosen.id}`;
    one(card, ".plan").replaceChildren(make("p", { class: "missing" }, reason));
    one(card, "aside").replaceChildren();
  };
  fit.addEventListener("change", () => {
    rememberOption("fit", fit.checked ? "yes" : "");
    draw(address().places);
  });
  return draw;
}
