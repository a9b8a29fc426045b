// A node as the page knows it: its settings, and the requests that change them.

const nodes = new Map();

/** Fires `change` when a node's settings have changed. */
export const settingsEvents = new EventTarget();

export function nodeAt(address) {
  if (!nodes.has(address)) nodes.set(address, new AttentionNode(address));
  return nodes.get(address);
}

class AttentionNode {
  settings = null;
  toml = "";
  problem = "";
  #revision = null;
  #queue = Promise.resolve();

  constructor(address) {
    this.address = address;
  }

  value(key) {
    return key.split(".").reduce((table, name) => table?.[name], this.settings);
  }

  zones(camera) {
    return this.settings?.cameras[camera]?.ignore ?? [];
  }

  sharedZones() {
    return this.value("camera.ignore") ?? [];
  }

  setZones(camera, zones) {
    return this.change({ cameras: { [camera]: { ignore: zones } } });
  }

  change(changes) {
    return this.#ask({ op: "set", changes });
  }

  preferHue(hue_deg) {
    return this.#ask({ op: "prefer_hue", hue_deg });
  }

  steer(op, camera, id) {
    return this.#ask({ op, camera, id });
  }

  /** Read the settings again if `salnode set`, another browser or a restart has given them a new revision. */
  async follow(revision) {
    if (revision === this.#revision) return;
    this.#revision = revision;
    try {
      await this.#ask({ op: "get" });
    } catch (error) {
      this.#revision = null;
      this.problem = `This node cannot be tuned from here: ${error.message}.`;
      settingsEvents.dispatchEvent(new Event("change"));
    }
  }

  /** Requests go one at a time, so that the last one made is the one that stands. */
  #ask(request) {
    const answer = this.#queue.then(() => this.#send(request));
    this.#queue = answer.catch(() => {});
    return answer;
  }

  async #send(request) {
    const response = await fetch("control", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ node: this.address, ...request }),
    });
    if (!response.ok) throw new Error(await response.text());
    const { settings, toml } = await response.json();
    if (toml === this.toml) return;
    Object.assign(this, { settings, toml });
    settingsEvents.dispatchEvent(new Event("change"));
  }
}
