// What the pointer does on the picture. A finished gesture is handed on; nothing is worked out here.

import { strokeLine } from "./dom.js";

export const TOOLS = {
  prompt: { key: "c", name: "Click", hint: "Click or box a target. Shift-click adds, Alt-click takes away." },
  brush: { key: "b", name: "Brush", round: true, hint: "Paint to add. [ and ] size the brush." },
  erase: { key: "e", name: "Erase", round: true, hint: "Paint to take away. [ and ] size the brush." },
  pull: { key: "p", name: "Pull", round: true, hint: "Drag the contour to where it should be." },
  snap: { key: "o", name: "Outline", hint: "Draw a rough loop; it snaps to the edge." },
  cut: { key: "x", name: "Cut", hint: "Draw across a leak; the larger piece stays." },
  calibrate: { key: "m", name: "Ruler", hint: "Drag along a known length to calibrate." },
  pan: { key: "h", name: "Pan", hint: "Drag to pan; scroll to zoom." },
  window: { key: "w", name: "Window", hint: "Drag across for contrast, down for brightness." },
};
const DRAG = 5;

export class Pointer {
  tool = "prompt";
  radius = 14;
  #gesture = null;
  #at = null;

  /** `onGesture` gets the tool, the points in the scan's pixels, and how it was made. */
  constructor(stage, onGesture) {
    const { canvas } = stage;
    const place = (event) => {
      const { left, top } = canvas.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    };
    stage.sketch = (context) => this.#sketch(context);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => {
      if (!stage.clip) return;
      canvas.setPointerCapture(event.pointerId);
      this.#gesture = { tool: [this.tool, "pan", "window"][event.button], points: [place(event)] };
    };
    canvas.onpointermove = (event) => {
      const [at, gesture] = [(this.#at = place(event)), this.#gesture];
      if (gesture) {
        const [dx, dy] = at.map((value, axis) => value - gesture.points.at(-1)[axis]);
        gesture.points.push(at);
        if (gesture.tool === "pan") stage.pan = [stage.pan[0] + dx, stage.pan[1] + dy];
        if (gesture.tool === "window") stage.setWindow(stage.level + dy / 600, stage.width + dx / 400);
      }
      if (gesture || TOOLS[this.tool].round) stage.draw();
    };
    canvas.onpointerup = ({ shiftKey, altKey }) => {
      const gesture = this.#gesture;
      this.#gesture = null;
      stage.draw();
      if (!gesture || !TOOLS[gesture.tool] || ["pan", "window"].includes(gesture.tool)) return;
      const [first, last] = [gesture.points[0], gesture.points.at(-1)];
      const dragged = Math.hypot(last[0] - first[0], last[1] - first[1]) > DRAG;
      const points = gesture.points.map((point) => stage.toScan(point));
      onGesture(gesture.tool, points, { dragged, shiftKey, altKey, radius: this.radius / stage.layout.across });
    };
    canvas.onpointercancel = canvas.onpointerleave = () => {
      this.#at = this.#gesture = null;
      stage.draw();
    };
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      if (stage.clip) stage.zoomAt(place(event), Math.exp(-event.deltaY / 500));
    }, { passive: false });
  }

  #sketch(context) {
    if (this.#at && TOOLS[this.tool].round) {
      context.beginPath();
      context.arc(...this.#at, this.radius, 0, 2 * Math.PI);
      Object.assign(context, { strokeStyle: "#fff", lineWidth: 1 });
      context.stroke();
    }
    const { tool, points } = this.#gesture ?? {};
    if (!points) return;
    const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
    if (tool === "prompt") strokeLine(context, [[x0, y0], [x1, y0], [x1, y1], [x0, y1]], "#fff", 1, true);
    if (tool === "pull" || tool === "calibrate") strokeLine(context, [[x0, y0], [x1, y1]], "#fff");
    if (tool === "snap" || tool === "cut") strokeLine(context, points, "#fff", 1.5, tool === "snap");
    if (tool === "brush" || tool === "erase") strokeLine(context, points, tool === "brush" ? "#ffc83c60" : "#ef808060", 2 * this.radius);
  }
}
