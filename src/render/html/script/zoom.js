// The stretch of time that a view's charts show together.

import { rememberPath } from "./address.js";
import { axis } from "./chart.js";
import { all, one } from "./dom.js";
import { precisionOf, timeText } from "./format.js";

/** @typedef {import("./chart.js").Interval} Interval */

const NARROWEST_MS = 10;

/**
 * Each key's new start and end, in widths of the old stretch from its start.
 * @type {Map<string, Interval>}
 */
const MOVES = new Map([
  ["+", [0.25, 0.75]],
  ["=", [0.25, 0.75]],
  ["-", [-0.5, 1.5]],
  ["ArrowLeft", [-0.25, 0.75]],
  ["ArrowRight", [0.25, 1.25]],
  ["0", [-1e12, 1e12]],
]);

export class Zoom {
  /**
   * @param {HTMLElement} view
   * @param {number} wall
   * @param {() => void} redraw
   */
  constructor(view, wall, redraw) {
    this.view = view;
    this.wall = Math.max(wall, NARROWEST_MS);
    this.redraw = redraw;
    /** @type {Interval} */
    this.range = [0, this.wall];
    for (const button of all(view, ".zoom button")) {
      button.addEventListener("click", () => this.move(button.dataset.key ?? ""));
    }
    addEventListener("keydown", (event) => {
      const isOurs = view.classList.contains("current") && !(event.target instanceof HTMLSelectElement);
      if (isOurs && !event.ctrlKey && !event.metaKey && !event.altKey) this.move(event.key);
    });
  }

  /** @param {string} key */
  move(key) {
    const [move, [from, to]] = [MOVES.get(key), this.range];
    if (move) this.choose(from + move[0] * (to - from), from + move[1] * (to - from));
  }

  /** @param {string} [place] such as `1200-3400` */
  restore(place) {
    const [from, to] = (place ?? "").split("-").map(Number);
    if (to > from) this.show(from, to);
    else this.show(0, this.wall);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  choose(from, to) {
    this.show(from, to);
    const place = this.range[1] - this.range[0] < this.wall ? [this.range.join("-")] : [];
    rememberPath(this.view.dataset.view ?? "", ...place);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const width = Math.min(Math.max(Math.round(to - from), NARROWEST_MS), this.wall);
    const start = Math.min(Math.max(Math.round(from), 0), this.wall - width);
    this.range = [start, start + width];
    const words = this.range.map((time) => timeText(time, precisionOf(width))).join(" to ");
    one(this.view, ".zoom output").textContent = width < this.wall ? words : "";
    this.redraw();
  }

  /** @param {HTMLElement} chart */
  axis(chart) {
    return { ...axis("time", this.range, Math.max(3, chart.clientWidth / 90)), fixedrange: false };
  }

  /**
   * Follows the mouse's zooming and panning in a chart.
   * @param {Plotly.PlotlyHTMLElement} chart
   */
  follow(chart) {
    chart.removeAllListeners("plotly_relayout");
    chart.on("plotly_relayout", (change) => {
      const [from, to] = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
      if (from !== undefined || to !== undefined) this.choose(from ?? this.range[0], to ?? this.range[1]);
    });
  }
}
