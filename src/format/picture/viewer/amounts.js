// Numbers and places as people read them.
import { profile } from "./profile.js";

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

/** @param {{file: string, line: number}} site */
export function sourcePlace(site) {
  return site.line ? `${site.file}:${site.line}` : site.file;
}
