// Playing and scrubbing, and the curve with its ED and ES markers.

import { $, sized, strokeLine } from "./dom.js";

const MARGIN = 22;
const UNTIMED_RATE = 20;

export class Timeline {
  clip = null;
  playing = false;
  #held = null;

  constructor(stage, onBeats) {
    this.stage = stage;
    const canvas = (this.canvas = $("curve"));
    const frameAt = ({ offsetX }) => this.#within(Math.round(((offsetX - MARGIN) / (canvas.clientWidth - 2 * MARGIN)) * (this.clip.count - 1)));
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.playing = false;
      const near = (frame) => Math.hypot(...this.#point(frame).map((value, axis) => value - [event.offsetX, event.offsetY][axis])) < 12;
      const beats = structuredClone(this.clip.state.beats ?? []);
      const beat = beats.findIndex((pair) => pair.some(near));
      this.#held = beat < 0 ? {} : { beats, beat, phase: beats[beat].findIndex(near) };
      this.go(beat < 0 ? frameAt(event) : beats[beat][this.#held.phase]);
    };
    canvas.onpointermove = (event) => {
      if (!this.#held) return;
      const { beats, beat, phase } = this.#held;
      if (beats) beats[beat][phase] = frameAt(event);
      this.go(frameAt(event));
    };
    canvas.onpointerup = () => {
      const { beats } = this.#held ?? {};
      this.#held = null;
      if (beats && String(beats) !== String(this.clip.state.beats)) onBeats(beats);
    };
  }

  show(clip) {
    Object.assign(this, { clip, playing: false });
    $("timeline").hidden = !clip || clip.count < 2;
    this.draw();
  }

  go(frame) {
    this.clip.frame = this.#within(frame);
    this.stage.draw();
    this.draw();
  }

  /** Play by the clock, so that a slow machine drops frames and keeps the true rate. */
  toggle() {
    const { clip } = this;
    const run = (this.playing = !this.playing && clip.count > 1 && {});
    const times = clip.state.times ?? Array.from({ length: clip.count }, (_, frame) => frame / UNTIMED_RATE);
    const loop = (times.at(-1) * clip.count) / (clip.count - 1);
    const began = performance.now() / 1000 - times[clip.frame];
    const tick = () => {
      if (!run || this.playing !== run) return this.draw();
      const now = (performance.now() / 1000 - began) % loop;
      const frame = times.findLastIndex((time) => time <= now);
      if (frame !== clip.frame && clip.frames[frame]) {
        clip.frame = frame;
        this.stage.paint();
        this.draw();
      }
      requestAnimationFrame(tick);
    };
    tick();
  }

  draw() {
    const { clip } = this;
    if (!clip || clip.count < 2) return;
    $("play").textContent = this.playing ? "Pause" : "Play";
    $("frame").textContent = `${clip.frame} / ${clip.count - 1}`;
    const { context, width, height } = sized(this.canvas);
    const { curve, beats = [] } = clip.state;
    strokeLine(context, [[MARGIN, height - 10], [width - MARGIN, height - 10]], "#2d323b", 2);
    const [x] = this.#point(clip.frame);
    strokeLine(context, [[x, 4], [x, height - 4]], "#6db3f2");
    if (!curve) return;
    context.fillStyle = "#949ca8";
    context.fillText(curve.title, MARGIN, 13);
    let stretch = [];
    [...curve.values, null].forEach((value, frame) => {
      if (value !== null) return stretch.push(this.#point(frame));
      strokeLine(context, stretch, "#ffc83c", 1.5);
      stretch = [];
    });
    context.fillStyle = "#fff";
    for (const pair of this.#held?.beats ?? beats) {
      pair.forEach((frame, phase) => {
        const [x, y] = this.#point(frame);
        context.beginPath();
        context.arc(x, y, 4.5, 0, 2 * Math.PI);
        context.fill();
        context.fillText(phase ? "ES" : "ED", x - 8, phase ? y - 9 : y + 18);
      });
    }
  }

  #within(frame) {
    return Math.min(Math.max(frame, 0), this.clip.count - 1);
  }

  #point(frame) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { curve } = this.clip.state;
    const x = MARGIN + (frame / (this.clip.count - 1)) * (width - 2 * MARGIN);
    if (!curve) return [x, 0];
    curve.range ??= [Math.min, Math.max].map((pick) => pick(...curve.values.filter((value) => value !== null)));
    const [low, high] = curve.range;
    return [x, height - 14 - (((curve.values[frame] ?? low) - low) / (high - low || 1)) * (height - 38)];
  }
}
