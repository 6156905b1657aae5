// What follows from the state. Each step is redone only when its own inputs change.
import { baselineScale } from "./change.js";
import { remembered } from "./dom.js";
import { findMatches } from "./search.js";
import { keptStacks, listFrames, weighStacks } from "./stacks.js";
import { functionIds, state } from "./state.js";
import { Tree } from "./tree.js";

const framesFor = remembered(listFrames);
const keptFor = remembered(keptStacks);
const weightsFor = remembered(weighStacks);
const matchesFor = remembered(findMatches);
const treeFor = remembered(
  /** @param {ConstructorParameters<typeof Tree>} inputs */
  (...inputs) => new Tree(...inputs),
);

export function currentView() {
  const frames = framesFor(state.kernel, state.inlined, state.hiddenFrames);
  const kept = keptFor(state.process, state.thread, state.hiddenStacks);
  const weights = weightsFor(kept, state.range, state.secondRange);
  const tree = treeFor(frames, weights, Boolean(state.reversed));
  const side = weights.isComparison ? state.side : "after";
  const showsChange = side !== "before" && side !== "after";
  // A difference is as wide as both sides together, so that what vanished is still there to see.
  const beforeFactor = showsChange ? baselineScale(weights) : Number(side === "before");
  const afterFactor = Number(side !== "before");
  /** @param {import("./change.js").Pair} pair */
  const extent = (pair) => pair.before * beforeFactor + pair.after * afterFactor;
  let zoom = tree.find(functionIds(state.zoom));
  while (zoom.parent && !extent(zoom)) zoom = zoom.parent;
  const matches = matchesFor(frames, state.search);
  return { frames, kept, weights, tree, side, showsChange, extent, zoom, matches };
}

/** @typedef {ReturnType<typeof currentView>} View */
