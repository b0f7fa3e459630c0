// The chosen stage: how its tasks' times are spread, and whether their data explains it.

import { axisTo, chartIn, colour, highest, plot } from "./chart.js";
import { all, fill, make, one } from "./dom.js";
import { inWords } from "./format.js";
import { chooseRow, isListed, showAbsent } from "./tables.js";

/**
 * @typedef {[id: number, read: number, time: number, isOutlier: 0 | 1]} Sampled
 * @typedef {{ bin: number, histogram: number[], sample: Sampled[] }} Spread
 */
/**
 * @typedef {object} Stage
 * @property {string} id with the attempt of a retry, as in `14.1`
 * @property {number} stage
 * @property {string} label
 * @property {string} summary
 * @property {string | null} error
 * @property {number | null} query
 * @property {string[]} facts
 * @property {number | null} median
 * @property {number} succeeded
 * @property {string[][]} slowest
 * @property {Spread | null} spread
 */

const STAGE_CHART = { height: 240, margin: { l: 56, r: 16, t: 26, b: 26 } };

/**
 * @param {HTMLElement} element
 * @param {Spread} spread
 * @param {number | null} median
 */
function plotHistogram(element, { bin, histogram }, median) {
  const most = highest(histogram);
  const words = histogram.map((count, at) => {
    return `<b>${inWords.number(count)}</b> from ${inWords.time(at * bin)} to ${inWords.time((at + 1) * bin)}`;
  });
  /** @type {import("./chart.js").Trace} */
  const bars = {
    type: "bar",
    name: "tasks",
    x: histogram.map((_, at) => (at + 0.5) * bin),
    // One slow task among thousands must still be seen.
    y: histogram.map((count) => count && Math.max(count, most / 40)),
    hovertext: words,
    hoverinfo: "text",
    marker: { color: colour("blue") },
  };
  /** @type {import("./chart.js").Trace} */
  const middle = {
    name: "median",
    x: [median, median],
    y: [0, most * 1.08],
    mode: "lines",
    line: { color: colour("ink"), width: 1, dash: "dot" },
    hoverinfo: "skip",
  };
  const [xaxis, yaxis] = [axisTo("time", bin * histogram.length), axisTo("number", most, Math.min(most + 1, 5))];
  plot(element, [bars, middle], { ...STAGE_CHART, bargap: 0.1, hovermode: "x", xaxis, yaxis });
}

/**
 * @param {HTMLElement} element
 * @param {Sampled[]} sample
 */
function plotAgainstData(element, sample) {
  /** @type {(name: string, kind: number, marker: Partial<Plotly.PlotMarker>) => import("./chart.js").Trace} */
  const points = (name, kind, marker) => {
    const tasks = sample.filter(([, , , isOutlier]) => isOutlier === kind);
    const text = tasks.map(([id, read, time]) => `Task ${id}<br><b>${inWords.time(time)}</b>, ${inWords.bytes(read)}`);
    const [x, y] = [tasks.map(([, read]) => read), tasks.map(([, , time]) => time)];
    return { name, x, y, text, marker, mode: "markers", hoverinfo: "text", cliponaxis: false };
  };
  const traces = [
    points("task", 0, { color: colour("blue", 0.55), size: 7 }),
    points("outlier", 1, { color: colour("ember"), size: 10, symbol: "diamond" }),
  ];
  const xaxis = axisTo("bytes", highest(sample.map(([, read]) => read)));
  plot(element, traces, { ...STAGE_CHART, xaxis, yaxis: axisTo("time", highest(sample.map(([, , time]) => time))) });
}

/**
 * @param {HTMLElement} card
 * @param {Stage} stage
 */
function showStage(card, stage) {
  one(card, "h2").textContent = `Stage ${stage.id}: ${stage.label}`;
  const plan = isListed(`sql/${stage.query}`)
    ? [make("a", { href: `#sql/${stage.query}` }, `Plan of query ${stage.query}`)]
    : [];
  one(card, ".links").replaceChildren(make("a", { href: `#timeline/${stage.stage}` }, "On the timeline"), ...plan);
  fill(card, "summary", stage.summary);
  fill(card, "error", stage.error);
  for (const [at, tile] of all(card, ".tiles dd").entries()) tile.textContent = stage.facts[at];
  const rows = stage.slowest.map((cells) => make("tr", {}, ...cells.map((cell) => make("td", {}, cell))));
  one(card, "tbody").replaceChildren(...rows);
  for (const figure of all(card, "figure:has(.chart)")) figure.hidden = !stage.spread;
  if (!stage.spread) return;
  const { sample } = stage.spread;
  const note = `${sample.length} of ${inWords.number(stage.succeeded)} tasks, among them the slowest and the largest.`;
  fill(card, "sampled", sample.length < stage.succeeded ? note : null);
  plotHistogram(chartIn(card, "histogram"), stage.spread, stage.median);
  plotAgainstData(chartIn(card, "scatter"), sample);
}

/**
 * @param {HTMLElement} view
 * @param {Stage[]} stages
 * @returns {import("./dom.js").Draw}
 */
export function stagesView(view, stages) {
  return ([place = stages[0].id]) => {
    const chosen = stages.find(({ id }) => id === place) ?? stages.find(({ stage }) => String(stage) === place);
    if (!chosen) return showAbsent(view, "stage", place);
    chooseRow(view, `stages/${chosen.id}`);
    showStage(one(view, ".chosen"), chosen);
  };
}
