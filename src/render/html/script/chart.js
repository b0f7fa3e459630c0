// Draws with plotly.js, in the page's own colours and units.

import { make, one } from "./dom.js";
import { inWords, ticks } from "./format.js";

/** @typedef {import("./format.js").Unit} Unit */
/** @typedef {Partial<Plotly.PlotData>} Trace */
/** @typedef {[number, number]} Interval */
/**
 * @typedef {object} Line
 * @property {string} name
 * @property {(number | null)[]} values
 * @property {string} colour
 * @property {"area" | "solid" | "dash" | "dot"} style
 */

/** @param {string} base64 */
function bytesOf(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

/** Unpacks and runs the library that the page carries, unless it came in a shared file. */
export async function loadChartLibrary() {
  const packed = document.querySelector("#chart-library");
  if (!packed) return;
  const bytes = bytesOf(packed.textContent);
  const source = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  document.head.append(make("script", {}, await source.text()));
}

/**
 * A colour of the style sheet, as the current theme has it.
 * @param {string} name
 */
export function colour(name, opacity = 1) {
  const probe = one(document, "title");
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color.replace(/rgb\((.*)\)/, `rgba($1, ${opacity})`);
}

/**
 * The library reads some HTML in its labels, so text from a log goes through this.
 * @param {string} text
 */
export const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** @param {(number | null | undefined)[]} values */
export const highest = (values) => values.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? 0), 0);

/**
 * @param {Unit} unit
 * @param {Interval} range
 * @returns {Partial<Plotly.LayoutAxis>}
 */
export function axis(unit, range, steps = 5) {
  return {
    type: "linear",
    range: [...range],
    ...ticks(unit, range, steps),
    gridcolor: colour("line"),
    zerolinecolor: colour("line"),
    tickangle: 0,
    ticks: "outside",
    ticklen: 4,
    tickcolor: "transparent",
    fixedrange: true,
    spikecolor: colour("grey"),
    spikethickness: -2,
    spikedash: "solid",
  };
}

/**
 * An axis from zero to just past `most`.
 * @param {Unit} unit
 * @param {number} most
 */
export function axisTo(unit, most, steps = 5) {
  const end = most || (unit === "share" ? 0.1 : 1);
  return axis(unit, [-0.02 * end, 1.08 * end], steps);
}

/**
 * @param {ParentNode} parent
 * @param {string} name
 */
export const chartIn = (parent, name) => one(parent, `[data-chart="${name}"]`);

/**
 * @param {HTMLElement} element
 * @param {Trace[]} traces
 * @param {Partial<Plotly.Layout>} layout
 */
export function plot(element, traces, layout) {
  const font = { family: getComputedStyle(element).fontFamily, size: 12, color: colour("faint") };
  /** @type {Partial<Plotly.Layout>} */
  const usual = {
    width: element.clientWidth,
    height: 210,
    margin: { l: 76, r: 12, t: 34, b: 26 },
    font,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: true,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("grey"), font: { ...font, color: colour("ink") } },
  };
  Plotly.react(
    element,
    traces,
    { ...usual, ...layout },
    { displayModeBar: false, showTips: false, doubleClick: false },
  );
  return /** @type {Plotly.PlotlyHTMLElement} */ (element);
}

/**
 * Lines over time. They differ in style as well as in colour.
 * @param {HTMLElement} element
 * @param {{ times: number[], lines: Line[], unit: Unit, xaxis: Partial<Plotly.LayoutAxis>, shape?: "hv" }} chart
 */
export function plotLines(element, { times, lines, unit, xaxis, shape }) {
  const valueAt = (/** @type {Line} */ { name, values }, /** @type {number} */ at) =>
    `${name}: <b>${values[at] == null ? "unknown" : inWords[unit](values[at])}</b>`;
  /** @type {Trace[]} */
  const traces = lines.map(({ name, values, colour: tone, style }) => ({
    name,
    x: times,
    y: values,
    mode: shape || times.length > 100 || style === "dash" ? "lines" : "lines+markers",
    line: { color: colour(tone), width: 1.6, dash: style === "area" ? "solid" : style, shape },
    marker: { size: 5 },
    // A fill would bridge the gaps in a line.
    ...(style === "area" && !values.includes(null) && { fill: "tozeroy", fillcolor: colour(tone, 0.18) }),
    hoverinfo: "skip",
  }));
  /** @type {Trace} */
  const readout = {
    x: times,
    y: times.map((_, at) => highest(lines.map((line) => line.values[at]))),
    text: times.map((time, at) => [inWords.time(time), ...lines.map((line) => valueAt(line, at))].join("<br>")),
    mode: "lines",
    line: { width: 0 },
    hoverinfo: "text",
    showlegend: false,
  };
  const yaxis = axisTo(unit, highest(lines.map((line) => highest(line.values))));
  return plot(element, [...traces, readout], {
    xaxis: { ...xaxis, showspikes: true, spikemode: "across" },
    yaxis,
    hovermode: "x",
  });
}
