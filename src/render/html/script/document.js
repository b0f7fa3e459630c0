// The views of the fleet and comparison pages: bar charts, and tables that the address can narrow.

import { axisTo, chartIn, colour, highest, literal, plot } from "./chart.js";
import { all, one } from "./dom.js";
import { cutTo, inWords } from "./format.js";

/**
 * @typedef {object} BarChart
 * @property {"over_time" | "stacked" | "side_by_side"} layout
 * @property {boolean} is_time
 * @property {string[]} labels
 * @property {[name: string, tone: string, values: number[]][]} series
 */

/**
 * @param {HTMLElement} element
 * @param {BarChart} chart
 */
function plotBars(element, { layout, is_time, labels, series }) {
  const unit = is_time ? "time" : "number";
  const isUpright = layout === "over_time";
  const isStacked = layout !== "side_by_side";
  /** @type {import("./chart.js").Trace[]} */
  const traces = series.map(([name, tone, values]) => ({
    type: "bar",
    name,
    ...(isUpright ? { x: labels, y: values } : { x: values, y: [...labels.keys()], orientation: "h" }),
    hovertext: values.map((value, at) => `${literal(labels[at])}<br>${name}: <b>${inWords[unit](value)}</b>`),
    hoverinfo: "text",
    marker: { color: colour(tone) },
  }));
  const lengths = labels.map((_, at) => series.map(([, , values]) => values[at]));
  const most = highest(lengths.map((parts) => (isStacked ? parts.reduce((a, b) => a + b) : highest(parts))));
  const barmode = isStacked ? "stack" : "group";
  if (isUpright) {
    const xaxis = /** @type {const} */ ({ type: "date", fixedrange: true, automargin: true });
    plot(element, traces, { barmode, height: 260, xaxis, yaxis: axisTo(unit, most) });
    return;
  }
  const chars = Math.min(highest(labels.map((label) => label.length)), Math.floor(element.clientWidth / 18), 60);
  const ticktext = labels.map((label) => `${literal(cutTo(label, chars))} `);
  plot(element, traces, {
    barmode,
    height: 64 + labels.length * (isStacked ? 26 : 38),
    margin: { l: 16, r: 24, t: 34, b: 26 },
    xaxis: axisTo(unit, most, element.clientWidth / 160 + 1),
    yaxis: { tickvals: [...labels.keys()], ticktext, autorange: "reversed", automargin: true, fixedrange: true },
  });
}

/**
 * @param {HTMLElement} view
 * @returns {import("./dom.js").Draw}
 */
export function documentView(view) {
  return () => {
    for (const figure of all(view, ".bars"))
      plotBars(chartIn(figure, "bars"), JSON.parse(one(figure, "script").textContent));
  };
}
