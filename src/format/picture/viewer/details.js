// The selected function: its weights, who calls it, what it calls, and its hot lines.
import { shortPath, sourcePlace } from "./amounts.js";
import { copy, hide } from "./commands.js";
import { button, byId, element, refill, remembered } from "./dom.js";
import { profile } from "./profile.js";
import { functionIds, state, update } from "./state.js";
import { changeCell, functionTally, nameCell, shareCell } from "./table.js";
import { tallyNeighbours } from "./tally.js";
import { factList, kindTag, weightText } from "./tooltip.js";

/** @typedef {import("./tally.js").Tally} Tally */

const MOST_NEIGHBOURS = 50;

/** @param {Tally} tally */
function heaviestKeys(tally) {
  const { before, after } = tally;
  return tally.keys().sort((a, b) => before[b] + after[b] - before[a] - after[a]);
}

/**
 * @param {string} id
 * @param {string} title
 * @param {number[]} keys
 * @param {(key: number) => HTMLElement} headOf
 * @param {Record<string, Tally>} tallies by the label of their column
 */
function neighbourTable(id, title, keys, headOf, tallies) {
  if (!keys.length) return "";
  const columns = Object.entries(tallies).flatMap(([label, tally]) => {
    const { weights } = tally;
    /** @type {{label: string, cell: (key: number) => HTMLElement}[]} */
    const both = [
      {
        label: `\u0394 ${label.toLowerCase()}`,
        cell: (key) => changeCell(weights, tally.get(key)),
      },
      { label, cell: (key) => shareCell(tally.after[key], weights.total.after) },
    ];
    return weights.isComparison ? both : both.slice(1);
  });
  const part = keys.length > MOST_NEIGHBOURS ? ` (${MOST_NEIGHBOURS} of ${keys.length})` : "";
  const labels = [title + part, ...columns.map(({ label }) => label)];
  const heads = labels.map((label) => element("th", { scope: "col" }, label));
  const lines = keys
    .slice(0, MOST_NEIGHBOURS)
    .map((key) => element("tr", {}, headOf(key), ...columns.map(({ cell }) => cell(key))));
  const head = element("thead", {}, element("tr", {}, ...heads));
  return element("table", { id, ariaLabel: title }, head, element("tbody", {}, ...lines));
}

/** @param {number} site */
function lineCell(site) {
  const place = sourcePlace(profile.sites[site]);
  return element("th", { scope: "row", title: place }, place.replace(/.*\//, ""));
}

const fillDetails = remembered(
  /** @type {(...inputs: Parameters<typeof tallyNeighbours>) => void} */
  (frames, weights, func) => {
    const { name } = profile.functions[func];
    const { self, total } = functionTally(frames, weights);
    const { callers, callees, siteSelf, siteTotal } = tallyNeighbours(frames, weights, func);
    const sites = heaviestKeys(siteTotal);
    const lines = sites.filter((site) => profile.sites[site].line);
    const close = button("\u00d7", () => update({ selected: "" }), "Close");
    close.ariaLabel = close.title;
    refill(byId("details"), [
      element("header", {}, element("h2", {}, name, kindTag(func)), close),
      factList([
        ["total", weightText(weights, total.get(func))],
        ["self", weightText(weights, self.get(func))],
        ["module", profile.sites[sites[0]]?.module],
        ["source", shortPath(profile.sites[sites[0]]?.file)],
      ]),
      element(
        "div",
        { className: "buttons" },
        button("Copy", () => copy(name)),
        button("Search", () => update({ search: `^${name.replace(/[^\w\s:]/g, "\\$&")}$` })),
        button("Hide", () => hide("hiddenFrames", func), "Give its weight to its callers"),
        button("Hide stacks", () => hide("hiddenStacks", func)),
      ),
      neighbourTable("callers", "Callers", heaviestKeys(callers), nameCell, { Total: callers }),
      neighbourTable("callees", "Callees", heaviestKeys(callees), nameCell, { Total: callees }),
      neighbourTable("lines", "Hot lines", lines, lineCell, { Self: siteSelf, Total: siteTotal }),
    ]);
    byId("details").scrollTop = 0;
  },
);

/** @param {import("./view.js").View} view */
export function showDetails({ frames, weights }) {
  const [func] = functionIds(state.selected);
  byId("details").hidden = !func;
  if (func) fillDetails(frames, weights, func);
}
