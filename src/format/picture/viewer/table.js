// The table of functions. In a comparison it ranks them by change.
import { amount, grouped, signedPoints } from "./amounts.js";
import { changeOf, ratio } from "./change.js";
import { selectFunction } from "./commands.js";
import { button, byId, element, refill, remembered } from "./dom.js";
import { ownNameStart } from "./labels.js";
import { KIND, profile } from "./profile.js";
import { state, update } from "./state.js";
import { tallyFunctions } from "./tally.js";
import { nameMatcher, percent } from "./text.js";
import { kindTag } from "./tooltip.js";

/** @typedef {import("./stacks.js").Weights} Weights */
/** @typedef {import("./change.js").Pair} Pair */
/** @typedef {{func: number, self: Pair, total: Pair}} FunctionRow */

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} label
 * @property {(row: FunctionRow) => number} rank the highest comes first
 * @property {(row: FunctionRow) => HTMLElement} cell
 */

const ROWS_AT_A_TIME = 100;
let rowLimit = ROWS_AT_A_TIME;

export const functionTally = remembered(tallyFunctions);

/**
 * @param {number} weight
 * @param {number} total
 */
export function shareCell(weight, total) {
  const cell = element("td", { className: "share", title: amount(weight) }, percent(weight, total));
  cell.style.setProperty("--share", percent(weight, total));
  cell.classList.toggle("quiet", !weight);
  return cell;
}

/**
 * @param {Weights} weights
 * @param {Pair} pair
 */
export function changeCell(weights, pair) {
  const { points, isSignificant } = changeOf(weights, pair);
  const color = points > 0 !== profile.negate ? "red" : "blue";
  const cell = element("td", { className: isSignificant ? color : "quiet" }, signedPoints(points));
  if (!isSignificant) cell.title = "within noise";
  return cell;
}

/** @param {number} func */
export function nameCell(func) {
  const { name } = profile.functions[func];
  const label = button("", () => selectFunction(func), name);
  const start = ownNameStart(name);
  if (start) label.append(element("span", { className: "scope" }, name.slice(0, start)));
  label.append(element("span", {}, name.slice(start)));
  label.ariaLabel = name;
  return element("th", { scope: "row" }, element("div", {}, label, kindTag(func)));
}

/**
 * The first is the one to sort by unless the user picks another.
 * @param {Weights} weights
 * @returns {Column[]}
 */
function columnsFor(weights) {
  /** @type {(label: string, scope: "self" | "total", side: "before" | "after") => Column} */
  const share = (label, scope, side) => ({
    id: label.toLowerCase(),
    label,
    rank: (row) => ratio(row[scope][side], weights.total[side]),
    cell: (row) => shareCell(row[scope][side], weights.total[side]),
  });
  /** @type {(label: string, scope: "self" | "total") => Column} */
  const change = (label, scope) => ({
    id: scope,
    label,
    rank(row) {
      const { points, isSignificant } = changeOf(weights, row[scope]);
      return isSignificant ? Math.abs(points) : -1 / (Math.abs(points) + 1);
    },
    cell: (row) => changeCell(weights, row[scope]),
  });
  if (!weights.isComparison)
    return [share("Self", "self", "after"), share("Total", "total", "after")];
  return [
    change("\u0394 self", "self"),
    change("\u0394 total", "total"),
    share("Before", "total", "before"),
    share("After", "total", "after"),
  ];
}

/**
 * @param {FunctionRow[]} rows
 * @param {Column | undefined} column or else by name
 */
function sortRows(rows, column) {
  const keyed = rows.map((row) => ({
    row,
    rank: column?.rank(row) ?? 0,
    weight: column ? row.total.before + row.total.after : 0,
    name: profile.functions[row.func].name.toLowerCase(),
  }));
  keyed.sort((a, b) => b.rank - a.rank || b.weight - a.weight || (a.name < b.name ? -1 : 1));
  return keyed.map(({ row }) => row);
}

const fillTable = remembered(
  /**
   * @param {ReturnType<typeof tallyFunctions>} tally
   * @param {string} filter
   * @param {string} sort a column's id, after a minus for the other direction
   * @param {number} limit
   */
  ({ self, total }, filter, sort, limit) => {
    const columns = columnsFor(total.weights);
    const isTurned = sort.startsWith("-");
    const wanted = sort.replace("-", "");
    const sortedBy =
      wanted === "name" ? undefined : (columns.find(({ id }) => id === wanted) ?? columns[0]);
    const passes = filter ? nameMatcher(filter) : () => true;
    const funcs = total.keys().filter((func) => {
      const { name, kind } = profile.functions[func];
      return kind !== KIND.group && passes(name);
    });
    const unsorted = funcs.map((func) => ({ func, self: self.get(func), total: total.get(func) }));
    const rows = sortRows(unsorted, sortedBy);
    if (isTurned) rows.reverse();

    const heads = [{ id: "name", label: "Function" }, ...columns].map(({ id, label }) => {
      const isSorted = id === (sortedBy?.id ?? "name");
      const sorter = button(label, () => update({ sort: isSorted && !isTurned ? `-${id}` : id }));
      const head = element("th", { scope: "col" }, sorter);
      if (isSorted) head.ariaSort = isTurned === (id === "name") ? "descending" : "ascending";
      return head;
    });
    const lines = rows.slice(0, limit).map((row) => {
      const line = element("tr", {}, nameCell(row.func), ...columns.map(({ cell }) => cell(row)));
      line.dataset.func = String(row.func);
      return line;
    });
    refill(byId("function-heads"), heads);
    refill(byId("function-rows"), lines);
    byId("function-count").textContent =
      `${grouped(rows.length)} function${rows.length === 1 ? "" : "s"}`;
    byId("more").hidden = rows.length <= limit;
  },
);

/** @param {import("./view.js").View} view */
export function showTable({ frames, weights }) {
  fillTable(functionTally(frames, weights), state.filter, state.sort, rowLimit);
  for (const line of byId("function-rows").querySelectorAll("tr"))
    line.ariaCurrent = line.dataset.func === state.selected ? "true" : null;
}

byId("more").addEventListener("click", () => {
  rowLimit *= 4;
  update({});
});
