// The Tune tab: a control for each declared setting, of a whole node or of one of its cameras.

import { byId, element, remembered, setOptions, setText, showText, update } from "./dom.js";
import { shortAddress } from "./format.js";
import { nodeAt, settingsEvents } from "./node.js";
import { SettingControl } from "./setting.js";
import { refuse, toast } from "./toast.js";
import { undoable } from "./undo.js";

const FIRST_SECTIONS = ["weights", "segmentation", "contours"];
const OWN = "camera:";

const memory = remembered("sessionStorage", "salnode-tuned");

let controls = [];
let declared = "";
let cameras = [];
/** The node's preset as the menu last showed it. Another choice there waits for its button. */
let shownPreset = "";

function target() {
  const scope = byId("scope").value;
  return { node: nodeAt(byId("node").value), camera: scope ? scope.slice(OWN.length) : null };
}

export function buildControls(declarations, presets) {
  if (declared === (declared = JSON.stringify([declarations, presets]))) return;
  setOptions(byId("preset"), presets.map((name) => [name, name]));
  controls = declarations.filter(({ kind }) => kind !== "other").map((declaration) => new SettingControl(declaration, target));
  const names = new Set([...FIRST_SECTIONS, ...controls.map(({ section }) => section)]);
  const sections = [...names].map((name) => {
    const rows = controls.filter(({ section }) => section === name).map(({ row }) => row);
    return element("details", { open: name === FIRST_SECTIONS[0] }, element("summary", {}, name), ...rows);
  });
  byId("settings").replaceChildren(...sections);
  showValues();
}

/** `listed` has the node and name of each camera. */
export function offerNodes(addresses, listed) {
  const before = JSON.stringify([byId("node").value, cameras]);
  cameras = listed.map(({ node, camera }) => ({ node, camera }));
  const [address, scope] = byId("node").value ? [] : (memory.read() ?? []);
  setOptions(byId("node"), addresses.map((address) => [address, shortAddress(address)]), address);
  if (address === byId("node").value) offerScopes(scope);
  update(byId("node-choice"), { hidden: addresses.length < 2 });
  if (before !== JSON.stringify([byId("node").value, cameras])) showValues();
}

/** Turn to an enlarged camera's node; and to the camera itself, if single cameras are being tuned. */
export function tune({ node, name }) {
  byId("node").value = node.address;
  offerScopes(byId("scope").value && OWN + name);
  showValues();
}

/** The chosen camera stays on offer, or a change meant for it would go to all. */
function offerScopes(chosen = byId("scope").value) {
  const node = nodeAt(byId("node").value);
  const live = cameras.filter((camera) => camera.node === node.address).map(({ camera }) => camera);
  const names = new Set([...live, ...Object.keys(node.settingsOf(null)?.cameras ?? {}), ...(chosen ? [chosen.slice(OWN.length)] : [])]);
  setOptions(byId("scope"), [["", "All cameras"], ...[...names].sort().map((name) => [OWN + name, `Only ${name}`])], chosen);
}

/** The keys of a camera's own table that set it apart from the node's tuning, as its zones and optics do not. */
const sectionsOf = (own) => Object.keys(own).filter((key) => key === "preset" || controls.some(({ section }) => section === key));

function showValues() {
  offerScopes();
  const { node, camera } = target();
  const settings = node.settingsOf(camera);
  if (node.address) memory.write([node.address, byId("scope").value]);
  update(byId("tuning"), { hidden: !settings, disabled: Boolean(node.problem) });
  showText(byId("no-settings"), node.problem);
  if (!settings) return;
  const preset = JSON.stringify([node.address, camera, settings.preset]);
  if (shownPreset !== (shownPreset = preset)) byId("preset").value = settings.preset;
  offerPreset();
  update(byId("toml"), { value: node.toml });
  byId("reset").title = camera === null ? "Go back to the preset's values, keeping zones and optics" : "Follow the node's settings again, keeping zones and optics";
  const apart = Object.keys(node.settingsOf(null).cameras).filter((name) => sectionsOf(node.ownSettings(name)).length);
  const shared = apart.length ? `Cameras keep the values that they have of their own: ${apart.join(", ")}.` : "";
  setText(byId("scope-hint"), camera === null ? shared : "Its own values are marked, and stay when the node's change.");
  for (const control of controls) control.show();
}

function offerPreset() {
  const { node, camera } = target();
  const chosen = byId("preset").value;
  showText(byId("use-preset"), chosen !== node.settingsOf(camera).preset && `Use ${chosen}`);
}

/** Start afresh from a preset. A camera with `preset` null follows its node again. */
function startFrom(preset, label) {
  const { node, camera } = target();
  const dropped = Object.fromEntries(sectionsOf(node.ownSettings(camera)).map((section) => [section, null]));
  if (document.activeElement === byId("use-preset")) byId("preset").focus();
  undoable(node, node.change(camera, { ...dropped, preset }), label + (camera === null ? "" : ` for ${camera}`)).catch(refuse);
}

async function copyToml() {
  const { node } = target();
  try {
    await Promise.all(controls.map(({ settled }) => settled));
    await node.ask({ op: "get" });
  } catch (error) {
    return refuse(error);
  }
  Object.assign(byId("toml"), { hidden: false }).select();
  try {
    await navigator.clipboard.writeText(node.toml);
    toast("Copied. Save it as a file for salnode run --config.");
  } catch {
    // Browsers keep the clipboard from plain-HTTP pages on other machines.
    toast("The settings are selected: copy them from the box.");
  }
}

settingsEvents.addEventListener("change", showValues);
byId("node").onchange = () => {
  byId("scope").value = "";
  showValues();
};
byId("scope").onchange = showValues;
byId("preset").onchange = offerPreset;
byId("use-preset").onclick = (event) => event.detail > 1 || startFrom(byId("preset").value, `Using the ${byId("preset").value} preset`);
byId("reset").onclick = (event) => {
  const { node, camera } = target();
  if (event.detail < 2) startFrom(camera === null ? node.settingsOf(null).preset : null, "Reset the settings");
};
byId("copy").onclick = copyToml;
