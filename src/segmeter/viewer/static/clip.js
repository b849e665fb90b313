// The open case's frames and contours, fetched in the background from the one on screen outward.

import { get, getBytes } from "./api.js";

const CHUNK = 8;

export class Clip {
  frames = [];
  contours = [];
  closed = false;
  #filling = false;

  constructor(state, onArrival) {
    Object.assign(this, { state, onArrival, frame: state.key_frame ?? 0 });
    Object.assign(this.contours, state.contours);
  }

  get count() {
    return this.state.shape[0];
  }

  /** Take the server's answer to an edit. */
  update(state) {
    if (state.changed) for (const frame of state.changed) delete this.contours[frame];
    else this.contours = [];
    Object.assign(this.contours, state.contours);
    this.state = state;
  }

  async fetchFrames(start, count) {
    const { key, shape, levels } = this.state;
    const bytes = await getBytes(`cases/${key}/frames?start=${start}&count=${count}`);
    const pixels = levels > 256 ? new Uint16Array(bytes) : new Uint8Array(bytes);
    const size = shape[1] * shape[2];
    for (let i = 0; i * size < pixels.length; i++) this.frames[start + i] = pixels.subarray(i * size, (i + 1) * size);
  }

  async fill() {
    if (this.#filling) return;
    this.#filling = true;
    try {
      for (let start; !this.closed && (start = this.#firstMissing()) !== undefined; this.onArrival()) {
        if (!this.frames[start]) {
          await this.fetchFrames(start, CHUNK);
        } else {
          const answer = await get(`cases/${this.state.key}/contours?start=${start}&count=${CHUNK}`);
          // Contours of a later revision would belong to another tab's edit.
          if (answer.revision > this.state.revision) return;
          if (answer.revision === this.state.revision) Object.assign(this.contours, answer.contours);
        }
      }
    } finally {
      this.#filling = false;
    }
  }

  #firstMissing() {
    for (let step = 0; step < this.count; step++) {
      const frame = (this.frame + step) % this.count;
      if (!this.frames[frame] || (this.state.job && !this.contours[frame])) return frame;
    }
  }
}
