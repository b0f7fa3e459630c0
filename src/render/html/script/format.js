// Values as they stand on an axis or in a tooltip.

/** @typedef {"time" | "bytes" | "rate" | "share" | "number"} Unit */

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const TIME_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((seconds) => seconds * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12, 24].map((hours) => hours * HOUR),
];

const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const LARGE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} value */
const numberText = (value) => (value < 100 ? SMALL : LARGE).format(value);

/** @type {(text: string, length: number) => string} */
export const cutTo = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}\u2026` : text);

/** @param {number} bytes */
const bytePower = (bytes) => Math.floor(Math.log2(Math.max(bytes, 1)) / 10);

/** @param {number} bytes */
function bytesText(bytes) {
  const power = bytePower(bytes);
  return `${numberText(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

/**
 * @param {number} ms
 * @param {number} precision in milliseconds
 */
export function timeText(ms, precision = ms < SECOND ? 1 : ms < MINUTE ? 100 : ms < HOUR ? SECOND : MINUTE) {
  const rounded = Math.round(ms / precision) * precision;
  if (rounded < SECOND) return rounded === 0 ? "0s" : `${rounded}ms`;
  const parts = [Math.floor(rounded / HOUR), Math.floor((rounded % HOUR) / MINUTE), (rounded % MINUTE) / SECOND];
  return parts.flatMap((part, at) => (part > 0 ? [`${part}${"hms"[at]}`] : [])).join(" ");
}

/**
 * How finely to tell times, in milliseconds, on an axis of this width.
 * @param {number} width
 */
export const precisionOf = (width) => Math.min(10 ** Math.max(0, Math.floor(Math.log10(width)) - 2), SECOND);

/** @type {Record<Unit, (value: number) => string>} */
export const inWords = {
  time: (ms) => timeText(ms),
  bytes: bytesText,
  rate: (bytes) => `${bytesText(bytes)}/s`,
  share: (share) => `${numberText(share * 100)}%`,
  number: numberText,
};

/**
 * The smallest round step of at least `least`.
 * @param {Unit} unit
 * @param {number} least
 */
function roundStep(unit, least) {
  const decimal = (/** @type {number} */ value) => {
    const magnitude = 10 ** Math.floor(Math.log10(value));
    return magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= value) ?? 10);
  };
  if (unit === "time") return TIME_STEPS.find((step) => step >= least) ?? 24 * HOUR * decimal(least / (24 * HOUR));
  if (unit === "bytes" || unit === "rate") return 2 ** Math.max(0, Math.ceil(Math.log2(least)));
  return decimal(least);
}

/**
 * No more than `count` steps, at round values.
 * @param {Unit} unit
 * @param {[number, number]} range
 * @param {number} count
 */
export function ticks(unit, [from, to], count) {
  const step = roundStep(unit, (to - from || 1) / count);
  const tickvals = [];
  for (let at = Math.ceil(Math.max(from, 0) / step); at * step <= to; at++) tickvals.push(at * step);
  return { tickvals, ticktext: tickvals.map(unit === "time" ? (ms) => timeText(ms, 1) : inWords[unit]) };
}
