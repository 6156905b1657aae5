// Brings the SVG to life: fluid width, hover, zoom and search. It is complete without this.
import { decodeBase64, Packed } from "./packed.js";
import { characterWidths, fitLabel, nameMatcher, percent } from "./text.js";

const MARGIN = 10;
const LABEL_INSET = 3;
const SVG = "http://www.w3.org/2000/svg";

const picture = /** @type {SVGSVGElement} */ (document.querySelector("svg"));
const settings = picture.dataset;
const packedCalls = new Packed(decodeBase64(picture.querySelector("#calls")?.textContent ?? ""));
const names = packedCalls.list(() => packedCalls.text());
const callCount = packedCalls.number();
const firstCallAt = packedCalls.at;
const pictureHeight = picture.height.baseVal.value;
const barHeight = Number(settings.barHeight);
const { fontSize, fontFamily } = getComputedStyle(picture);
const labelWidthOf = settings.advance
  ? () => Number(settings.advance)
  : characterWidths(`${fontSize} ${fontFamily}`);

const boxes = Array.from(picture.querySelectorAll("#frames > *"), (group) => {
  const place = group.getAttribute("data-frame") ?? "";
  const [call, label, depth, start, width] = place.split(" ").map(Number);
  const rect = /** @type {SVGRectElement} */ (group.querySelector("rect"));
  const text = group.querySelector("text");
  const name = call ? names[label] : "all";
  return { group, rect, text, call, label, depth, start, width, name };
});
/** @typedef {typeof boxes[0]} Box */
const boxOfGroup = new Map(boxes.map((box) => [box.group, box]));
let zoomed = boxes[0];

const barFrame = picture.appendChild(document.createElementNS(SVG, "foreignObject"));
const bar = addControl(barFrame, "div", { id: "bar" });
const details = addControl(bar, "span", { id: "details" });
const matched = addControl(bar, "span", { id: "matched" });
const reset = addControl(bar, "button", { id: "reset", textContent: "Reset zoom" });
const search = addControl(bar, "input", { id: "search", placeholder: "Search (Ctrl-F)" });

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function addControl(parent, tag, properties) {
  const control = parent.appendChild(document.createElementNS("http://www.w3.org/1999/xhtml", tag));
  return /** @type {HTMLElementTagNameMap[Tag]} */ (Object.assign(control, properties));
}

/**
 * @param {Box} box
 * @param {number} x
 * @param {number} width
 */
function placeBox(box, x, width) {
  box.rect.setAttribute("x", String(x));
  box.rect.setAttribute("width", String(width));
  box.rect.classList.toggle("thin", width < 2);
  const label = fitLabel(box.name, width - 2 * LABEL_INSET, labelWidthOf);
  if (label && !box.text) {
    box.text = box.group.appendChild(document.createElementNS(SVG, "text"));
    box.text.setAttribute("y", String(box.rect.y.baseVal.value + Number(settings.baseline)));
  }
  if (!box.text) return;
  box.text.setAttribute("x", String(x + LABEL_INSET));
  box.text.textContent = label;
}

function layOut() {
  const room = picture.getBoundingClientRect().width - 2 * MARGIN;
  const scale = room / zoomed.width;
  const at = boxes.indexOf(zoomed);
  const shown = new Set();
  for (let i = at, depth = zoomed.depth + 1; i >= 0; i--) {
    if (boxes[i].depth >= depth) continue;
    depth = boxes[i].depth;
    placeBox(boxes[i], MARGIN, room);
    shown.add(boxes[i]);
  }
  for (let i = at + 1; i < boxes.length && boxes[i].depth > zoomed.depth; i++) {
    placeBox(boxes[i], MARGIN + (boxes[i].start - zoomed.start) * scale, boxes[i].width * scale);
    shown.add(boxes[i]);
  }
  for (const box of boxes) {
    box.group.setAttribute("display", shown.has(box) ? "inline" : "none");
    box.group.classList.toggle("ancestor", box.depth < zoomed.depth);
  }
  reset.hidden = at === 0;
  pinBar();
}

/** Keeps the bar in sight when the picture is taller than the window. */
function pinBar() {
  const inSight = (visualViewport?.height ?? innerHeight) - picture.getBoundingClientRect().top;
  barFrame.setAttribute("y", String(Math.min(pictureHeight, inSight) - barHeight));
}

/**
 * Counts each stack once, over all calls, whether or not they were wide enough to draw.
 * @param {boolean[]} matches by label
 */
function describeMatches(matches) {
  const all = { total: 0, matched: 0, matchDepth: Infinity };
  const zoom = { ...all };
  let isInZoom = false;
  packedCalls.at = firstCallAt;
  for (let call = 0, depth = -1, total = 0; call < callCount; call++) {
    const head = packedCalls.number();
    depth++;
    if (head % 2) {
      depth -= packedCalls.number();
      total = packedCalls.number();
    }
    isInZoom = call === zoomed.call || (isInZoom && depth > zoomed.depth);
    for (const part of isInZoom ? [all, zoom] : [all]) {
      part.total ||= total;
      if (depth > part.matchDepth) continue;
      part.matchDepth = matches[head >> 1] ? depth : Infinity;
      if (matches[head >> 1]) part.matched += total;
    }
  }
  const share = `Matched: ${percent(all.matched, Number(settings.total))}`;
  return zoomed.call ? `${share} of all, ${percent(zoom.matched, zoom.total)} of this zoom` : share;
}

function showMatches() {
  const isMatch = nameMatcher(search.value);
  const matches = names.map((name, label) => label > 0 && isMatch(name));
  for (const box of boxes) box.group.classList.toggle("match", matches[box.label]);
  picture.classList.toggle("searching", search.value !== "");
  matched.textContent = search.value && describeMatches(matches);
}

/** @param {Box} box */
function zoomTo(box) {
  zoomed = box;
  layOut();
  showMatches();
}

/** @param {Event} event */
function boxUnder(event) {
  const group = /** @type {Element} */ (event.target).closest("#frames > *");
  return group && boxOfGroup.get(group);
}

/** @param {Box | null} [box] */
function showDetails(box) {
  details.textContent = box
    ? `${settings.nameType} ${box.group.querySelector("title")?.textContent}`
    : "Click a frame to zoom";
}

/** A comparison holds each frame's colour by self change and by total change. */
function addChangeSwitch() {
  const button = addControl(bar, "button", { id: "change" });
  const labels = ["Colour: total change", "Colour: self change"];
  if (settings.change === "self") labels.reverse();
  button.textContent = labels[0];
  button.addEventListener("click", () => {
    button.textContent = labels.reverse()[0];
    for (const { rect } of boxes) {
      const other = rect.dataset.fill ?? "";
      rect.dataset.fill = rect.getAttribute("fill") ?? "";
      rect.setAttribute("fill", other);
    }
  });
}

picture.addEventListener("mouseover", (event) => showDetails(boxUnder(event)));
picture.addEventListener("click", (event) => {
  const box = boxUnder(event);
  if (box && box.group.tagName !== "a") zoomTo(box);
});
reset.addEventListener("click", () => zoomTo(boxes[0]));
search.addEventListener("input", showMatches);
addEventListener("keydown", (event) => {
  if (event.key === "F3" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    search.focus({ preventScroll: true });
    search.select();
  } else if (event.key === "Escape" && search.value) {
    search.value = "";
    showMatches();
  } else if (event.key === "Escape") {
    zoomTo(boxes[0]);
  }
});
addEventListener("scroll", pinBar);
addEventListener("resize", layOut);

if (settings.change) addChangeSwitch();
picture.removeAttribute("viewBox");
if (settings.fluid) picture.setAttribute("width", "100%");
barFrame.setAttribute("width", "100%");
barFrame.setAttribute("height", String(barHeight));
search.value = new URLSearchParams(location.search).get("s") ?? "";
showDetails();
zoomTo(boxes[0]);
// The top of a very tall picture shows little but a spike.
const rootY = boxes[0].rect.y.baseVal.value;
if (window === top && rootY > 2 * innerHeight) scrollTo(0, rootY);
