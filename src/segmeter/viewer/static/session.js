// The open case: requests go out one at a time, in the order that the reader made them.

import { get, post } from "./api.js";
import { Clip } from "./clip.js";
import { $ } from "./dom.js";
import { showMethods, showResult } from "./panel.js";

export class Session {
  key = null;
  clip = null;
  /** The clicks that the contour in hand has had on this frame. */
  clicks = null;
  #queue = Promise.resolve();
  #waiting = 0;

  constructor(parts) {
    Object.assign(this, parts);
    addEventListener("beforeunload", (event) => this.#waiting && event.preventDefault());
  }

  /** Queue some work under a busy note; a failure is shown, and does not stop later work. */
  run(note, work) {
    this.#waiting++;
    this.#queue = this.#queue.then(async () => {
      Object.assign($("busy"), { textContent: note, hidden: false });
      $("message").hidden = true;
      try {
        await work();
      } catch (error) {
        if (error.status === 409) await this.load(this.key).catch(() => {});
        this.complain(error);
      }
      $("busy").hidden = true;
      this.#waiting--;
    });
    return this.#queue;
  }

  complain(error) {
    Object.assign($("message"), { textContent: error.message, hidden: false });
  }

  async load(key) {
    this.#select(key);
    try {
      await this.#adopt(await get(`cases/${key}`));
    } catch (error) {
      this.#display(null);
      $("empty").firstChild.textContent = "This case cannot be shown";
      throw error;
    }
  }

  async start(job, method) {
    const { frame, state: { job: had } } = this.clip;
    const state = await post(`cases/${this.key}/start`, { job, method });
    this.#select(state.key);
    // A first click must not lose the reader's zoom or frame.
    if (!had && job === "lesion") {
      this.clip.update(state);
      this.clip.frame = frame;
    } else {
      await this.#adopt(state);
    }
  }

  async edit(change) {
    const { clip, stage } = this;
    if (change.kind !== "prompt") this.clicks = null;
    const state = await post(`cases/${this.key}/edit`, { frame: clip.frame, label: stage.label, ...change, revision: clip.state.revision });
    clip.update(state);
    if (change.points || change.kind === "prompt" || change.kind === "delete") stage.label = state.label;
    stage.paint();
    this.refresh();
  }

  refresh() {
    const { clip, stage } = this;
    showResult(clip.state, stage.label, this.settings.blind);
    this.list.set([clip.state.listed]);
    this.list.mark(this.key);
    $("compared").hidden = !stage.compared;
    $("compare").ariaPressed = String(Boolean(stage.compared));
    stage.draw();
    this.timeline.draw();
    clip.fill().catch((error) => clip.closed || this.complain(error));
  }

  #select(key) {
    this.key = key;
    history.replaceState(null, "", `#${key}`);
    this.list.mark(key);
  }

  async #adopt(state) {
    const clip = new Clip(state, () => this.timeline.playing || this.stage.draw());
    await clip.fetchFrames(clip.frame, 1);
    this.#display(clip);
    showMethods(this.settings.methods, state.job ?? state.suggested_job, state.method?.split(",")[0]);
    this.refresh();
  }

  #display(clip) {
    if (this.clip) this.clip.closed = true;
    Object.assign(this, { clip, clicks: null });
    document.body.classList.toggle("has-case", Boolean(clip));
    this.stage.label = 1;
    this.stage.show(clip);
    this.timeline.show(clip);
  }
}
