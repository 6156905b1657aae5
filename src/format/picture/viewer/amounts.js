// Numbers and places as people read them.
import { profile } from "./profile.js";

const LONGEST_PATH = 48;
const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 6 });

/** @param {number} count */
export function grouped(count) {
  return GROUPED.format(count);
}

/** @param {number} weight */
export function amount(weight) {
  const units = weight * profile.unitsPerWeight;
  return `${grouped(units)} ${units === 1 && profile.unit === "samples" ? "sample" : profile.unit}`;
}

/** @param {number} points */
export function signedPoints(points) {
  return `${points < 0 ? "\u2212" : "+"}${Math.abs(points).toFixed(2)}`;
}

/** @param {number[]} range in milliseconds */
export function rangeText(range) {
  return `${range.map((time) => (time / 1000).toFixed(2)).join("\u2013")} s`;
}

/**
 * A long path is mostly where someone built the program; its end says what the file is.
 * @param {string} [path]
 */
export function shortPath(path = "") {
  return path.length > LONGEST_PATH ? path.replace(/^.+(?=(\/[^/]+){2}$)/, "\u2026") : path;
}

/** @param {{file: string, line: number}} site */
export function sourcePlace(site) {
  return site.line ? `${site.file}:${site.line}` : site.file;
}
