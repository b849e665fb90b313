// The picture: zoom, pan, window and level, and all that is drawn over it.

import { sized, strokeLine } from "./dom.js";

const COLOURS = ["#ffc83c", "#5ab4f5", "#46cda0", "#f082b9", "#f57d46", "#af96fa"];
const COMPARED = "#f082b9";

export class Stage {
  clip = null;
  label = 1;
  compared = null;
  showContours = true;
  /** Drawn last, by the tool in use. */
  sketch = () => {};
  #picture = new OffscreenCanvas(1, 1);
  #shown = null;
  #asked = false;

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  show(clip) {
    Object.assign(this, { clip, compared: null });
    if (!clip) return this.draw();
    const [, rows, cols] = clip.state.shape;
    Object.assign(this.#picture, { width: cols, height: rows });
    this.image = new ImageData(cols, rows);
    this.reset();
  }

  reset() {
    Object.assign(this, { zoom: 1, pan: [0, 0] });
    this.setWindow(this.clip.state.white / 2, this.clip.state.white);
  }

  /** Level and width, as shares of the full range. */
  setWindow(level, width) {
    Object.assign(this, { level, width: Math.max(width, 0.01) });
    const { levels } = this.clip.state;
    this.table = Uint32Array.from({ length: levels }, (_, value) => {
      const grey = Math.round(255 * Math.min(Math.max((value / (levels - 1) - level) / this.width + 0.5, 0), 1));
      return 0xff000000 | (grey * 0x010101);
    });
    this.#shown = null;
    this.draw();
  }

  /** Screen pixels to one of the scan's, across and down, and where its corner lies. */
  get layout() {
    const { shape, aspect } = this.clip.state;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const across = this.zoom * Math.min(width / shape[2], height / (shape[1] * aspect));
    const down = across * aspect;
    return { across, down, left: (width - across * shape[2]) / 2 + this.pan[0], top: (height - down * shape[1]) / 2 + this.pan[1] };
  }

  toScan([x, y]) {
    const { across, down, left, top } = this.layout;
    return [(x - left) / across - 0.5, (y - top) / down - 0.5];
  }

  toScreen(points) {
    const { across, down, left, top } = this.layout;
    return points.map(([x, y]) => [left + (x + 0.5) * across, top + (y + 0.5) * down]);
  }

  zoomAt(point, factor) {
    const under = this.toScan(point);
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.5), 40);
    const [moved] = this.toScreen([under]);
    this.pan = this.pan.map((value, axis) => value + point[axis] - moved[axis]);
    this.draw();
  }

  /** Draw at the next screen refresh, once however often it is asked. */
  draw() {
    if (this.#asked) return;
    this.#asked = true;
    requestAnimationFrame(() => {
      this.#asked = false;
      this.paint();
    });
  }

  paint() {
    const { context, height } = sized(this.canvas);
    const { clip } = this;
    const pixels = clip?.frames[clip.frame];
    if (!pixels) return;
    if (pixels !== this.#shown) this.#decode(pixels);
    const { across, down, left, top } = this.layout;
    context.imageSmoothingEnabled = across < 6;
    context.drawImage(this.#picture, left, top, across * this.image.width, down * this.image.height);
    if (this.showContours) this.#overlay(context);
    this.#scaleBar(context, height, across);
    this.sketch(context);
    // What is on screen, for assistive tools and tests.
    Object.assign(this.canvas.dataset, { frame: clip.frame, revision: clip.state.revision ?? "", key: clip.state.key });
  }

  #decode(pixels) {
    const out = new Uint32Array(this.image.data.buffer);
    const { table } = this;
    for (let i = 0; i < pixels.length; i++) out[i] = table[pixels[i]];
    this.#picture.getContext("2d").putImageData(this.image, 0, 0);
    this.#shown = pixels;
  }

  #overlay(context) {
    const { frame, contours, state } = this.clip;
    for (const { points, style, text } of state.marks?.[frame] ?? []) {
      const line = this.toScreen(points);
      if (style !== "label") strokeLine(context, line, style === "guide" ? "#ffffff48" : "#ffffffc0");
      for (const [x, y] of style === "caliper" ? line : []) {
        strokeLine(context, [[x - 4, y], [x + 4, y], [x, y], [x, y - 4], [x, y + 4]], "#fff");
      }
      const [x, y] = line.reduce((a, b) => (b[0] > a[0] ? b : a));
      Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: 3 });
      context.strokeText(text, x + 8, y + 4);
      context.fillText(text, x + 8, y + 4);
    }
    for (const { label, points } of contours[frame] ?? []) {
      strokeLine(context, this.toScreen(points), COLOURS[(label - 1) % COLOURS.length], label === this.label ? 2 : 1, true);
    }
    context.setLineDash([5, 5]);
    for (const { label, points } of this.compared?.contours[frame] ?? []) {
      if (label === 1 || state.job !== "lv") strokeLine(context, this.toScreen(points), COMPARED, 2, true);
    }
    context.setLineDash([]);
  }

  #scaleBar(context, height, across) {
    const { spacing } = this.clip.state;
    const perUnit = across / (spacing?.[1] ?? 1);
    const decade = 10 ** Math.floor(Math.log10(140 / perUnit));
    const length = [5, 2, 1].map((step) => step * decade).find((step) => step * perUnit <= 140);
    const [left, right, y] = [14, 14 + length * perUnit, height - 14];
    strokeLine(context, [[left, y - 5], [left, y], [right, y], [right, y - 5]], "#ccc");
    context.fillStyle = "#ccc";
    context.fillText(`${+length.toPrecision(1)} ${spacing ? "mm" : "px, not calibrated"}`, left + 4, y - 7);
  }
}
