// The connection to the viewer's server. It mends itself, and rests while the page is hidden.

import { decodeFrame } from "./frame.js";

const DRAWING_SHARE = 0.3;
const LONGEST_REST_MS = 250;
const RETRY_MS = 1000;
const SILENCE_MS = 6000;

function send(socket, message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

export class Link {
  #handlers;
  #painted = 0;
  #restUntil = 0;
  #socket = null;
  #timer = 0;
  #wanted = { paused: true, only: null };

  /** `handlers` has `frame`, `lost`, and one function for each type of the server's text messages. */
  constructor(handlers) {
    this.#handlers = handlers;
    document.addEventListener("visibilitychange", () => this.#connect());
    this.#connect();
  }

  /** Ask for one camera's frames alone (`only`), or for none (`paused`). */
  watch(wanted) {
    this.#wanted = wanted;
    send(this.#socket, { type: "watch", ...wanted });
  }

  /** Take a dead camera off every page. */
  dismiss(source) {
    send(this.#socket, { type: "dismiss", source });
  }

  #connect() {
    this.#close();
    if (document.hidden) return;
    const socket = new WebSocket(new URL("live", location.href).href.replace(/^http/, "ws"));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.watch(this.#wanted);
    socket.onclose = () => this.#lose();
    socket.onmessage = ({ data }) => {
      this.#after(SILENCE_MS, () => this.#lose());
      if (typeof data !== "string") return this.#draw(socket, data);
      const message = JSON.parse(data);
      this.#handlers[message.type](message);
    };
    this.#socket = socket;
    this.#after(SILENCE_MS, () => this.#lose());
  }

  /** The server sends more only as frames are acknowledged, so a slow browser skips them and never lags. */
  async #draw(socket, data) {
    const frame = decodeFrame(data);
    try {
      frame.picture = await createImageBitmap(frame.jpeg);
      await new Promise(requestAnimationFrame);
      const began = performance.now();
      this.#handlers.frame(frame);
      await this.#rest(began);
    } finally {
      send(socket, { type: "drawn", source: [frame.node, frame.camera] });
    }
  }

  /** Keep drawing to a share of the time, since the node may need this machine's processor too. */
  async #rest(began) {
    await sleep(0); // until the browser has painted
    const now = performance.now();
    const owed = (now - Math.max(began, this.#painted)) / DRAWING_SHARE;
    this.#restUntil = Math.min(Math.max(this.#restUntil, began) + owed, now + LONGEST_REST_MS);
    this.#painted = now;
    await sleep(this.#restUntil - now);
  }

  #lose() {
    this.#close();
    this.#after(RETRY_MS, () => this.#connect());
    this.#handlers.lost();
  }

  #close() {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onclose: null, onmessage: null }).close();
    this.#socket = null;
  }

  #after(milliseconds, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, milliseconds);
  }
}
