// The Inspect tab: the enlarged camera's path, and why the selected region ranks where it does.

import { css, trackColour } from "./colours.js";
import { byId, element, keepChildren, setPressed } from "./dom.js";
import { showSteering } from "./steering.js";

const FORMULAS = {
  logistic: (bias) => `Importance is the logistic of what the factors add, plus a bias of ${bias}.`,
  mean: () => "Importance is the weighted mean of the factors.",
  squares: () => "Importance is the weighted mean of the squared factors.",
};

const bar = () => element("span", { className: "bar" });
const fillBar = (bar, share) => bar.style.setProperty("--share", `${100 * share}%`);

/** `tile` is null while no camera is enlarged. */
export function inspect(tile) {
  byId("inspector").hidden = !tile?.frame;
  byId("choose-camera").hidden = Boolean(tile?.frame);
  if (!tile?.frame) return;
  const { selected } = tile;
  showPath(tile, selected);
  showSteering(tile, selected);
  byId("why").hidden = !selected;
  byId("choose-region").hidden = Boolean(selected);
  if (selected) showReasons(tile, selected);
}

function showPath(tile, selected) {
  const { path, gaze } = tile.frame;
  const makeRow = () => element("li", {}, element("button", {}, element("b"), element("span"), bar(), element("span")));
  const rows = keepChildren(byId("path"), path.length, makeRow);
  // The list never shrinks, so that the buttons below it hold still.
  byId("path").style.setProperty("--rows", (tile.longestPath = Math.max(tile.longestPath, path.length)));
  byId("empty-path").hidden = path.length > 0;
  path.forEach(({ id, importance, age_s, yaw, pitch }, rank) => {
    const button = rows[rank].firstChild;
    const [number, name, share, figure] = button.children;
    number.textContent = rank + 1;
    name.textContent = `#${id}${id === gaze?.id ? " · gaze" : ""}`;
    figure.textContent = importance.toFixed(2);
    fillBar(share, importance);
    button.title = `Tracked for ${Math.floor(age_s)} s` + (yaw == null ? "" : `, yaw ${degrees(yaw)}, pitch ${degrees(pitch)}`);
    button.style.setProperty("--colour", css(trackColour(id)));
    setPressed(button, id === selected?.fixation?.id);
    button.onclick = () => {
      tile.choice = { id, x: 0, y: 0 };
      tile.draw();
      inspect(tile);
    };
  });
}

const degrees = (radians) => `${((radians * 180) / Math.PI).toFixed(1)}°`;

function showReasons({ frame, node }, { region, fixation }) {
  const { importance, factors, area } = frame.regions[region];
  const where = fixation ? `Part of #${fixation.id}, stop ${frame.path.indexOf(fixation) + 1} on the path` : "Not on the path";
  const share = ((100 * area) / (frame.width * frame.height)).toFixed(1);
  byId("importance").textContent = importance.toFixed(2);
  byId("rank").textContent = `Region ${region + 1} of ${frame.regions.length}, ${share}% of the frame\n${where}`;

  const { combine, bias } = node.value("ranking") ?? {};
  const weight = (name) => node.value(`weights.${name}`) ?? 0;
  const total = combine === "logistic" ? 1 : Object.keys(factors).reduce((sum, name) => sum + Math.abs(weight(name)), 0);
  const makeRow = () => element("tr", {}, element("td"), element("td", {}, bar()), element("td"), element("td"), element("td"));
  const rows = keepChildren(byId("factors"), Object.keys(factors).length, makeRow);
  Object.entries(factors).forEach(([name, value], index) => {
    const [named, drawn, ...figures] = rows[index].children;
    const adds = (weight(name) * (combine === "squares" ? value ** 2 : value)) / (total || 1);
    named.textContent = name;
    fillBar(drawn.firstChild, value);
    figures[0].textContent = value.toFixed(2);
    figures[1].textContent = node.settings ? weight(name).toFixed(2) : "–";
    figures[2].textContent = node.settings ? `${adds < 0 ? "" : "+"}${adds.toFixed(2)}` : "–";
  });
  byId("formula").textContent = FORMULAS[combine]?.(bias) ?? "";
}
