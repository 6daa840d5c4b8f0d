// The browser's half of `View`: state, calls to the kernel, waiting and errors.

import { h, iconButton } from "./dom.js";

const SLOW_MILLISECONDS = 3000;
const GONE = { error: "The kernel that held this data is gone. Run the cell again." };

/** An error that the view has already shown. */
class Shown extends Error {}

/** Otherwise Lab takes the arrow keys of sliders and lists for its own shortcuts. */
function ownKeys(event) {
  if (event.key.startsWith("Arrow") && event.target.matches("input, select")) event.stopPropagation();
}

export class View {
  #model;
  #draw;
  #calls = new Map();
  #slowTimer;
  #sending = null;
  #unsent = {};
  #status = h(".wb-status", { role: "status" });
  #error = h(".wb-error", { role: "alert", hidden: "" });

  /** `signal` aborts when the view is removed. */
  constructor(model, el, signal) {
    this.#model = model;
    this.signal = signal;
    this.element = h(".wb-view.tex2jax_ignore.mathjax_ignore", { onkeydown: ownKeys });
    el.append(this.element);
  }

  /** `render(view)` builds the content and returns `{element, draw(screen)}`. */
  start(render) {
    const { element, draw } = render(this);
    this.element.append(this.#status, element, this.#error);
    this.#draw = () => draw(this.screen);
    this.#model.on("change", this.#draw);
    this.#model.on("msg:custom", (reply, buffers) => this.#calls.get(reply.id)?.(reply, buffers));
    const ignoreShown = (event) => event.reason instanceof Shown && event.preventDefault();
    addEventListener("unhandledrejection", ignoreShown, { signal: this.signal });
    this.#draw();
  }

  /** What `draw` last returned in the kernel. */
  get screen() {
    return this.#model.get("_screen");
  }

  /** A trait, as it will be once the kernel has caught up. */
  get(name) {
    const changes = { ...this.#sending, ...this.#unsent };
    return name in changes ? changes[name] : this.#model.get(name);
  }

  /** Change traits. Changes made while the kernel is busy go together in one request. */
  async set(changes) {
    Object.assign(this.#unsent, changes);
    if (this.#sending) return;
    while (Object.keys(this.#unsent).length) {
      [this.#sending, this.#unsent] = [this.#unsent, {}];
      const refused = await this.call("update", this.#sending).then(
        () => false,
        () => true,
      );
      this.#sending = null;
      if (refused) this.#draw();
    }
  }

  /** Run an `@action` in the kernel. If it fails, the view shows why and the promise rejects. */
  call(action, args = {}) {
    const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
    this.#error.hidden = true;
    return new Promise((resolve, reject) => {
      const settle = (reply, buffers) => {
        this.#calls.delete(id);
        this.#showWaiting();
        if ("error" in reply) reject(this.#showError(reply.error));
        else resolve(buffers?.length ? buffers[0] : reply.value);
      };
      this.#calls.set(id, settle);
      this.#showWaiting();
      if (this.#disconnected) settle(GONE);
      else this.#model.send({ id, action, arguments: args });
    });
  }

  /** The file that an action passes to `offer`, as a Blob. */
  async fetch(action, args) {
    const ticket = await this.call(action, args);
    const chunks = [];
    for (;;) {
      const chunk = await this.call("_read_download", { ticket });
      if (!chunk?.byteLength) return new Blob(chunks);
      chunks.push(new Blob([chunk]));
    }
  }

  get #disconnected() {
    // Only Lab's manager can tell: its kernel is null when shut down, and forgets on a restart.
    const { kernel } = this.#model.widget_manager;
    const channel = this.#model.get("_sources").replace("anywidget:", "");
    return kernel === null || kernel?.hasComm?.(channel) === false;
  }

  #showWaiting() {
    const waiting = this.#calls.size > 0;
    this.element.setAttribute("aria-busy", waiting);
    this.#status.textContent = waiting ? "Working…" : "";
    clearInterval(this.#slowTimer);
    if (!waiting) return;
    this.#slowTimer = setInterval(() => {
      this.#status.textContent = "Waiting for the kernel…";
      if (this.#disconnected || this.signal.aborted) this.#calls.forEach((settle) => settle(GONE));
    }, SLOW_MILLISECONDS);
  }

  #showError(message) {
    const dismiss = iconButton("close", "Dismiss", () => (this.#error.hidden = true));
    this.#error.replaceChildren(h("span", {}, message), dismiss);
    this.#error.hidden = false;
    this.#error.scrollIntoView({ block: "nearest" });
    return new Shown(message);
  }
}
