// Draws labelled boxes on a time axis, with tooltips. Heights are in pixels from the top.

import { go } from "./address.js";
import { colour, literal, plot } from "./chart.js";
import { cutTo, precisionOf } from "./format.js";
import { isListed } from "./tables.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @typedef {import("./chart.js").Trace} Trace */
/** @typedef {import("./chart.js").Interval} Interval */
/**
 * @typedef {object} Box
 * @property {number} start
 * @property {number} time
 * @property {number} top
 * @property {number} height
 * @property {string} tone
 * @property {(precision: number) => string} describe
 * @property {string} [label]
 * @property {number} [stage] where a click leads
 * @property {boolean} [critical]
 * @property {boolean} [isLoss] a moment and no stretch, which always has its flag
 */
/** @typedef {{ boxes: Box[], labels: [number, string][], height: number }} Picture */

/** Later tones are drawn over earlier ones. */
const TONES = ["page", "line", "sky", "grey", "blue", "teal", "violet", "ember", "red"];
const GUTTER = { l: 104, r: 12, t: 26, b: 4 };
const CHAR_WIDTH = 6.4;
/** More flags would hide the boxes. Zooming in shows those of the shorter ones. */
const MAX_FLAGS = 40;

/** @type {(element: HTMLElement, range: Interval) => number} */
const timeOfPixel = (element, [from, to]) => (to - from) / (element.clientWidth - GUTTER.l - GUTTER.r);

/**
 * Many boxes as one shape, which draws far faster than as many bars.
 * @param {Box[]} boxes
 * @param {number} pixel in milliseconds
 * @param {Partial<Plotly.Shape>} style
 * @returns {Partial<Plotly.Shape>[]}
 */
function shapeOf(boxes, pixel, style) {
  /** @type {{ start: number, end: number, top: number, height: number }[]} */
  const rectangles = [];
  /** @type {Map<number, (typeof rectangles)[number]>} */
  const lastInRow = new Map();
  for (const { start, time, top, height } of boxes) {
    const isDistinct = time > 5 * pixel && height >= 3;
    const [end, last] = [start + (isDistinct ? time - pixel : Math.max(time, pixel)), lastInRow.get(top)];
    // A box too small to tell from the one before it only lengthens that one.
    if (!isDistinct && last && start >= last.start && start - last.end < pixel / 2) {
      last.end = Math.max(end, last.end);
    } else {
      const rectangle = { start, end, top, height };
      rectangles.push(rectangle);
      lastInRow.set(top, rectangle);
    }
  }
  const path = rectangles.map(({ start, end, top, height }) => `M${start},${top}H${end}V${top + height}H${start}Z`);
  // The library's type declarations lack the fill rule, and the layer between grid and traces.
  const placing = /** @type {object} */ ({ fillrule: "nonzero", layer: "between" });
  return path.length ? [{ type: "path", path: path.join(""), line: { width: 0 }, ...placing, ...style }] : [];
}

/**
 * @param {Box[]} boxes
 * @param {Interval} range
 * @param {number} pixel
 */
function figureOf(boxes, [from, to], pixel) {
  const visible = boxes.filter((box) => box.start <= to && box.start + box.time >= from);
  const ofTone = (/** @type {string} */ tone) => visible.filter((box) => box.tone === tone);
  const middles = (/** @type {Box[]} */ some) => some.map((box) => box.top + box.height / 2);
  const start = (/** @type {Box} */ box) => Math.max(box.start, from);
  const end = (/** @type {Box} */ box) => Math.min(box.start + box.time, to);
  const room = (/** @type {Box} */ box) => Math.floor(((end(box) - start(box)) / pixel - 12) / CHAR_WIDTH);

  const fills = TONES.flatMap((tone) => shapeOf(ofTone(tone), pixel, { fillcolor: colour(tone) }));
  const critical = visible.filter((box) => box.critical && box.time > 6 * pixel);
  const border = shapeOf(critical, pixel, { line: { color: colour("ink"), width: 1.2 } });
  /** @type {(tone: string, symbol: "diamond" | "x") => Trace} */
  const flags = (tone, symbol) => {
    const longest = ofTone(tone)
      .sort((a, b) => Number(b.isLoss ?? 0) - Number(a.isLoss ?? 0) || b.time - a.time)
      .slice(0, MAX_FLAGS);
    const marker = { symbol, size: 9, color: colour(tone), line: { color: colour("card"), width: 1 } };
    return { x: longest.map(end), y: middles(longest), mode: "markers", marker, cliponaxis: false };
  };
  const named = visible.filter((box) => box.label && box.height >= 12 && room(box) >= 9);
  const [dark, light] = [colour("ink"), colour("card")];
  /** @type {Trace} */
  const names = {
    x: named.map((box) => start(box) + 5 * pixel),
    y: middles(named),
    text: named.map((box) => literal(cutTo(box.label ?? "", room(box)))),
    mode: "text",
    textposition: "middle right",
    textfont: { size: 11, color: named.map((box) => (["sky", "grey"].includes(box.tone) ? dark : light)) },
  };
  return { shapes: [...fills, ...border], traces: [flags("ember", "diamond"), flags("red", "x"), names] };
}

/**
 * @param {HTMLElement} element
 * @param {Picture} picture
 * @param {Partial<Plotly.LayoutAxis>} xaxis
 */
export function plotBoxes(element, { boxes, labels, height }, xaxis) {
  const range = /** @type {Interval} */ (xaxis.range);
  const [tickvals, ticktext] = [labels.map(([top]) => top), labels.map(([, text]) => `${text}  `)];
  const { shapes, traces } = figureOf(boxes, range, timeOfPixel(element, range));
  return plot(element, traces, {
    shapes,
    height: height + GUTTER.t + GUTTER.b,
    margin: GUTTER,
    showlegend: false,
    hovermode: false,
    xaxis: { ...xaxis, side: "top" },
    yaxis: {
      type: "linear",
      range: [height, 0],
      tickvals,
      ticktext,
      showgrid: false,
      zeroline: false,
      fixedrange: true,
    },
  });
}

/**
 * Describes the box under the mouse, and opens its stage on a click.
 * @param {HTMLElement} element
 * @param {Picture} picture
 * @param {() => Interval} range
 */
export function followMouse(element, { boxes }, range) {
  const boxAt = (/** @type {MouseEvent} */ { clientX, clientY }) => {
    const [{ left, top }, pixel, [from]] = [element.getBoundingClientRect(), timeOfPixel(element, range()), range()];
    const [time, y] = [from + (clientX - left - GUTTER.l) * pixel, clientY - top - GUTTER.t];
    const isHit = (/** @type {Box} */ box) => {
      const [across, down] = box.isLoss ? [5 * pixel, Math.max(0, 4 - box.height / 2)] : [pixel, 0];
      const isBeside = y >= box.top - down && y <= box.top + box.height + down;
      return isBeside && time >= box.start - across && time <= box.start + box.time + across;
    };
    return time >= from ? boxes.findLast(isHit) : undefined;
  };
  element.addEventListener("mousemove", (event) => {
    const box = boxAt(event);
    const [from, to] = range();
    element.classList.toggle("leads", isListed(`stages/${box?.stage}`));
    if (box) showTooltip(box.describe(precisionOf(to - from)), event.clientX + 12, event.clientY + 6);
    else hideTooltip();
  });
  element.addEventListener("mouseleave", hideTooltip);
  element.addEventListener("click", (event) => {
    const path = `stages/${boxAt(event)?.stage}`;
    if (isListed(path)) go(path);
  });
}
