// The Inspect tab: the enlarged camera's path, and why the selected region ranks where it does.

import { css, trackColour } from "./colours.js";
import { byId, element, keepChildren, setPressed, setText, update } from "./dom.js";
import { factorMeanings, layers } from "./layers.js";
import { score, settingsBehind } from "./scoring.js";
import { showSteering } from "./steering.js";
import { boundsOf, zonesIn } from "./zone-shapes.js";

const FORMULAS = {
  logistic: "Each factor adds its value times its weight. The logistic function turns the sum into 0 to 1.",
  mean: "Importance is the weighted mean of the factors: each adds its value times its share of the weights.",
  squares: "Importance is the weighted mean of the squares: each factor adds its square times its share of the weights.",
};
const OBJECTS = " On the path, an object's importance draws on all its regions, and is smoothed over time.";
const UNKNOWN = "The weights that this frame was made with are not known here, so its sum cannot be shown.";

const bar = () => element("span", { className: "bar" });
const fillBar = (bar, share) => bar.style.setProperty("--share", `${Math.round(100 * share)}%`);
const degrees = (radians) => `${((radians * 180) / Math.PI).toFixed(0)}°`;
const plain = (value) => (Math.abs(value) < 0.0005 ? 0 : value).toFixed(3);
const signed = (value) => plain(value).replace(/^(?!-)/, "+");

/** `tile` is null while no camera is enlarged. */
export function inspect(tile, paused) {
  if (byId("inspect").hidden) return;
  update(byId("inspector"), { hidden: !tile?.frame });
  update(byId("choose-camera"), { hidden: Boolean(tile) });
  if (!tile?.frame) return;
  const { selected } = tile;
  showPath(tile, selected, paused);
  showSteering(tile, selected, paused);
  update(byId("why"), { hidden: !selected });
  update(byId("choose-region"), { hidden: Boolean(selected) });
  if (selected) showReasons(tile, selected);
}

function showPath(tile, selected, paused) {
  const { path, gaze } = tile.frame;
  const makeName = () => element("span", {}, element("span"), element("small"), element("small"));
  const makeRow = () => element("li", {}, element("button", {}, element("b"), makeName(), bar(), element("span")));
  const rows = keepChildren(byId("path"), path.length, makeRow);
  // The list never shrinks, so that the buttons below it hold still.
  byId("path").style.setProperty("--rows", (tile.longestPath = Math.max(tile.longestPath, path.length)));
  update(byId("empty-path"), { hidden: path.length > 0 });
  path.forEach(({ id, kind, importance, age_s, yaw, pitch, range_m }, rank) => {
    const button = rows[rank].firstChild;
    const [number, name, share, figure] = button.children;
    setText(number, rank + 1);
    setText(name.firstChild, kind);
    update(name.children[1], { textContent: `id ${id}`, hidden: !layers.ids });
    setText(name.lastChild, id === gaze?.id ? "gaze" : "");
    setText(figure, importance.toFixed(2));
    fillBar(share, importance);
    const bearing = yaw == null ? "" : `, yaw ${degrees(yaw)}, pitch ${degrees(pitch)}`;
    const range = range_m == null ? "" : `, ${range_m.toFixed(1)} m away`;
    update(button, { title: `Stop ${rank + 1} on the path, and its importance. Tracked for ${Math.floor(age_s)} s${bearing}${range}` });
    button.style.setProperty("--colour", css(trackColour(id)));
    setPressed(button, id === selected?.fixation?.id);
    button.onclick = () => {
      tile.choice = { id, x: 0, y: 0 };
      tile.draw();
      inspect(tile, paused);
    };
  });
}

function showReasons({ frame, node }, { region: index, fixation }) {
  const region = frame.regions[index];
  const where = fixation ? `Part of the ${fixation.kind} at stop ${frame.path.indexOf(fixation) + 1}` : "Not on the path";
  const share = ((100 * region.area) / (frame.width * frame.height)).toFixed(1);
  setText(byId("importance"), plain(region.importance));
  setText(byId("rank"), `A region of ${share}% of the frame\n${where}`);

  const settings = settingsBehind(frame, node);
  const scored = settings && score(settings, region);
  const makeRow = () => element("tr", {}, element("th", { scope: "row" }), element("td", {}, bar()), element("td"), element("td"), element("td"));
  const rows = keepChildren(byId("factors"), Object.keys(region.factors).length, makeRow);
  Object.entries(region.factors).forEach(([name, value], at) => {
    const [named, drawn, ...figures] = rows[at].children;
    update(rows[at], { className: value < 0.005 ? "idle" : "" });
    update(named, { textContent: name, title: factorMeanings.get(name) ?? "" });
    fillBar(drawn.firstChild, value);
    setText(figures[0], value.toFixed(2));
    setText(figures[1], settings ? settings.weights[name].toFixed(2) : "–");
    setText(figures[2], settings ? signed(scored.adds[at]) : "–");
  });
  showTerms(settings ? termsOf(frame, region, settings, scored) : []);
  setText(byId("formula"), settings ? FORMULAS[settings.ranking.combine] + (fixation ? OBJECTS : "") : UNKNOWN);
}

/** The steps from the factors to the importance, each [name, figure, whether it is a total]. */
function termsOf(frame, region, { ranking, camera }, { sum, value }) {
  const logistic = ranking.combine === "logistic";
  return [
    logistic && ["Bias", signed(ranking.bias)],
    ["Sum", plain(sum), true],
    logistic && ["Logistic of the sum", plain(value)],
    !logistic && plain(sum) !== plain(value) && ["Clamped to between 0 and 1", signed(value - sum)],
    region.importance === 0 && value > 0 && [ignoredBy(frame, region, camera), signed(-value)],
    ["Importance", plain(region.importance), true],
  ].filter(Boolean);
}

function ignoredBy({ width, height }, { box: [x, y, wide, high] }, camera) {
  const near = zonesIn(camera).filter(({ action, points }) => {
    const [left, top, right, bottom] = boundsOf(points);
    return action === "ignore" && left * width < x + wide && right * width > x && top * height < y + high && bottom * height > y;
  });
  return near.length === 1 && near[0].name ? `Ignored, in “${near[0].name}”` : "Ignored, in a zone";
}

function showTerms(terms) {
  const rows = keepChildren(byId("terms"), terms.length, () => element("tr", {}, element("th", { scope: "row", colSpan: 4 }), element("td")));
  terms.forEach(([name, figure, total], at) => {
    update(rows[at], { className: total ? "total" : "" });
    setText(rows[at].firstChild, name);
    setText(rows[at].lastChild, figure);
  });
}
