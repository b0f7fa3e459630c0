// Time, utilization and cost against size, and the control that picks a size.

import { rememberPath } from "./address.js";
import { axis, axisTo, chartIn, colour, highest, plot } from "./chart.js";
import { all, markCurrent, one } from "./dom.js";
import { inWords } from "./format.js";

/** @typedef {import("./chart.js").Trace} Trace */
/** @typedef {"time" | "utilization" | "cost"} Figure */
/** @typedef {{ size: number } & Partial<Record<Figure, number | null>>} Spot */
/**
 * @typedef {Record<Figure | "size" | "low" | "high", number> & { recorded: boolean, reliable: boolean, words: Record<string, string> }} Size
 * @typedef {{ axis: string, rows: Size[], fixed: Size[], recorded: Spot, recommended: Spot | null }} Simulation
 */

/** @type {Record<Figure, import("./format.js").Unit>} */
const FIGURE_UNITS = { time: "time", utilization: "share", cost: "number" };

/**
 * @param {Size[]} rows
 * @returns {Trace}
 */
function rangeBand(rows) {
  const back = rows.toReversed();
  return {
    name: "range",
    x: [...rows, ...back].map((row) => row.size),
    y: [...rows.map((row) => row.high), ...back.map((row) => row.low)],
    mode: "none",
    fill: "toself",
    fillcolor: colour("blue", 0.16),
    hoverinfo: "skip",
  };
}

/**
 * @param {HTMLElement} element
 * @param {Simulation} data
 * @param {Figure} figure
 * @param {number} picked
 */
function plotCurve(element, data, figure, picked) {
  const [unit, isMain] = [FIGURE_UNITS[figure], figure === "time"];
  /** @type {(name: string, spots: (Spot | null)[], style: Trace) => Trace[]} */
  const trace = (name, spots, style) => {
    const known = spots.flatMap((spot) => (spot?.[figure] == null ? [] : [[spot.size, spot[figure]]]));
    const text = known.map(([size, value]) => `${name}, ${data.axis}: ${size}<br><b>${inWords[unit](value)}</b>`);
    const [x, y] = [known.map(([size]) => size), known.map(([, value]) => value)];
    return known.length ? [{ name, x, y, text, hoverinfo: "text", mode: "markers", cliponaxis: false, ...style }] : [];
  };
  /** @type {(tone: string, dash: Plotly.Dash) => Trace} */
  const line = (tone, dash) => ({ mode: "lines", line: { color: colour(tone), dash } });
  const unreliable = data.rows.filter((row) => !row.reliable);
  const traces = [
    ...(isMain ? [rangeBand(data.rows)] : []),
    ...trace("simulated", data.rows, line("blue", "solid")),
    ...trace("unreliable", unreliable, {
      marker: { symbol: "circle", size: 6, color: colour("card"), line: { color: colour("faint"), width: 1 } },
    }),
    ...trace("top findings fixed", data.fixed, line("teal", "dash")),
    ...trace("recommended", [data.recommended], { marker: { symbol: "star", size: 18, color: colour("ember") } }),
    ...trace("this run", [data.recorded], { marker: { symbol: "square", size: 9, color: colour("ink") } }),
  ];
  const largest = highest(data.rows.map((row) => row.size));
  const sizes = axis("number", [0, largest * 1.04], Math.min(largest, isMain ? 10 : 6));
  const most =
    figure === "utilization" ? 1 : highest(traces.map((drawn) => highest(/** @type {number[]} */ (drawn.y))));
  plot(element, traces, {
    height: isMain ? 440 : 209,
    margin: { l: 56, r: 12, t: isMain ? 30 : 8, b: 44 },
    showlegend: isMain,
    xaxis: { ...sizes, title: { text: data.axis, font: { size: 12 }, standoff: 4 } },
    yaxis: axisTo(unit, most, isMain ? 8 : 5),
    shapes: [
      {
        type: "line",
        x0: picked,
        x1: picked,
        y0: 0,
        y1: 1,
        yref: "paper",
        layer: "below",
        line: { color: colour("ember"), width: 1.5, dash: "dot" },
      },
    ],
  });
}

/**
 * @param {HTMLElement} view
 * @param {Simulation} data
 * @returns {import("./dom.js").Draw}
 */
export function simulationView(view, data) {
  const slider = /** @type {HTMLInputElement} */ (one(view, "input"));
  slider.max = String(data.rows.length - 1);
  const draw = () => {
    const { size, words } = data.rows[slider.valueAsNumber];
    /** @type {Record<string, string | undefined>} */
    const shown = { ...words, fixed: data.fixed.find((row) => row.size === size)?.words.time };
    for (const tile of all(view, ".tiles div")) {
      const figure = one(tile, "dd");
      figure.textContent = shown[figure.dataset.figure ?? ""] ?? "";
      tile.hidden = !figure.textContent;
    }
    slider.ariaValueText = words.size;
    markCurrent(all(view, "tbody tr"), (row) => one(row, "td").textContent === inWords.number(size));
    for (const figure of /** @type {const} */ (["time", "utilization", "cost"])) {
      plotCurve(chartIn(view, figure), data, figure, size);
    }
  };
  slider.addEventListener("input", draw);
  slider.addEventListener("change", () => rememberPath("simulation", String(data.rows[slider.valueAsNumber].size)));
  return ([place]) => {
    const asked = data.rows.findIndex((row) => String(row.size) === place);
    slider.valueAsNumber = asked >= 0 ? asked : data.rows.findIndex((row) => row.recorded);
    draw();
  };
}
