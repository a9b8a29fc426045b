// A node as the page knows it: its settings, and the requests that change them.

const REMEMBERED_SETTINGS = 8;

const nodes = new Map();

/** Fires `change` when a node's settings have changed, or whether they can be. */
export const settingsEvents = new EventTarget();
const announce = () => settingsEvents.dispatchEvent(new Event("change"));

export const valueAt = (settings, key) => key.split(".").reduce((table, name) => table?.[name], settings);

/** A camera's entry of a table by names, which may be such as "constructor". */
const entry = (table, name) => (table && name !== null && Object.hasOwn(table, name) ? table[name] : undefined);

/** What one of a node's `versions` has in force for a camera, or with null for those that have no settings of their own. */
export const inForce = (version, camera) => entry(version.cameras, camera) ?? version.settings;

export function nodeAt(address) {
  if (!nodes.has(address)) nodes.set(address, new AttentionNode(address));
  return nodes.get(address);
}

class AttentionNode {
  /** The settings of late, newest first, since a frame may have been made just before a change. */
  versions = [];
  /** Why it cannot be tuned now, if it cannot. */
  problem = "No node is connected.";
  #revision = null;
  #queue = Promise.resolve();

  constructor(address) {
    this.address = address;
  }

  get toml() {
    return this.versions[0]?.toml ?? "";
  }

  settingsOf(camera) {
    return this.versions.length ? inForce(this.versions[0], camera) : null;
  }

  /** What a camera does not share with the others. */
  ownSettings(camera) {
    return entry(this.settingsOf(null)?.cameras, camera) ?? {};
  }

  /** Change the settings of one camera, or with null the node's. */
  change(camera, changes) {
    return this.ask({ op: "set", changes: camera === null ? changes : { cameras: { [camera]: changes } } });
  }

  /** Read the settings again if `salnode set`, another browser or a restart has given them a new revision. */
  async follow(revision) {
    if (revision === this.#revision) return;
    this.#revision = revision;
    await this.ask({ op: "get" }).catch((error) => this.lose(`This node cannot be tuned from here: ${error.message}.`));
  }

  lose(problem) {
    this.#revision = null;
    if (this.problem !== (this.problem = problem)) announce();
  }

  /** Requests go one at a time, so that the last one made is the one that stands. */
  ask(request) {
    const answer = this.#queue.then(() => this.#send(request));
    this.#queue = answer.catch(() => {});
    return answer;
  }

  async #send(request) {
    const body = JSON.stringify({ node: this.address, ...request });
    const response = await fetch("control", { method: "POST", headers: { "Content-Type": "application/json" }, body }).catch(() => {
      throw new Error("the viewer cannot be reached");
    });
    if (!response.ok) throw Object.assign(new Error(await response.text()), { refused: response.status === 400 });
    const version = await response.json();
    const changed = version.toml !== this.toml;
    if (changed) this.versions = [version, ...this.versions].slice(0, REMEMBERED_SETTINGS);
    if (this.problem !== (this.problem = "") || changed) announce();
    return version;
  }
}
