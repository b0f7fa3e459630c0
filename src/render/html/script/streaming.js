// Each streaming query's batch times, rates and state.

import { axis, chartIn, plotLines } from "./chart.js";
import { all, one } from "./dom.js";

/**
 * @typedef {[start: number, time: number, input: number | null, processed: number | null, state: number | null]} Batch
 * @typedef {{ trigger: number | null, batches: Batch[] }} Stream
 * @typedef {import("./chart.js").Line} Line
 */

/**
 * @param {HTMLElement} card
 * @param {Stream} stream
 */
function plotStream(card, { trigger, batches }) {
  const times = batches.map(([start]) => start);
  const column = (/** @type {number} */ at) => batches.map((batch) => batch[at]);
  /** @type {(name: string, unit: import("./format.js").Unit, lines: Line[]) => void} */
  const draw = (name, unit, lines) => {
    const known = lines.filter((line) => line.values.some((value) => value !== null));
    one(card, `figure:has([data-chart="${name}"])`).hidden = !known.length;
    if (!known.length) return;
    const [first, last] = [times[0], times[times.length - 1]];
    const margin = (last - first) / 100 || 1000;
    plotLines(chartIn(card, name), {
      times,
      lines: known,
      unit,
      xaxis: axis("time", [first - margin, last + margin], 10),
    });
  };
  draw("batches", "time", [
    { name: "batch time", values: column(1), colour: "blue", style: "area" },
    { name: "trigger", values: times.map(() => trigger), colour: "ember", style: "dash" },
  ]);
  draw("rates", "number", [
    { name: "processed", values: column(3), colour: "teal", style: "solid" },
    { name: "arrived", values: column(2), colour: "ink", style: "dot" },
  ]);
  draw("state", "number", [{ name: "rows", values: column(4), colour: "violet", style: "area" }]);
}

/**
 * @param {HTMLElement} view
 * @param {Stream[]} streams
 * @returns {import("./dom.js").Draw}
 */
export function streamingView(view, streams) {
  return () => {
    for (const [at, card] of all(view, ".stream").entries()) plotStream(card, streams[at]);
  };
}
