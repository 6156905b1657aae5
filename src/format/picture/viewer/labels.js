// A long qualified name loses its scope before its own name, which tells it from its neighbours.
import { fitLabel } from "./text.js";

/** As in `Class.method (file.py:12)`, where the place is what should go first. */
const SOURCE_ENDING = /:\d+\)$/;
const COMPILER_ENDING = /^\.(isra|part|constprop|cold|lto_priv|llvm|so|\d)/;

/**
 * Where the last part starts, as `run` does in `a::B<c::d>::run` or `a.B.run`; or 0.
 * @param {string} name
 */
export function ownNameStart(name) {
  if (SOURCE_ENDING.test(name)) return 0;
  let start = 0;
  for (let at = 0, depth = 0; at < name.length - 1 && (depth || name[at] !== " "); at++) {
    if ("<([{".includes(name[at])) depth++;
    else if (">)]}".includes(name[at])) depth--;
    else if (depth) continue;
    else if (name.startsWith("::", at)) start = at + 2;
    else if (name[at] === "." && COMPILER_ENDING.test(name.slice(at, at + 12))) break;
    else if (name[at] === ".") start = at + 1;
  }
  return start;
}

/**
 * @param {string} name
 * @param {number} room
 * @param {(character: string) => number} widthOf
 */
export function fitQualifiedLabel(name, room, widthOf) {
  const fromLeft = fitLabel(name, room, widthOf);
  const start = fromLeft && fromLeft !== name ? ownNameStart(name) : 0;
  if (!start) return fromLeft;
  /** @param {string} text */
  const turned = (text) => [...text].reverse().join("");
  const fromRight = turned(fitLabel(turned(name), room, widthOf));
  return fromRight.length > name.length - start
    ? fromRight
    : fitLabel(name.slice(start), room, widthOf);
}
