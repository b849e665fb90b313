// Elements are made here, from text only: nothing that a file says is ever parsed as HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const { dataset, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  Object.assign(node.dataset, dataset);
  node.append(...children);
  return node;
}

/** Fill a select from [value, text] pairs; one with no pairs is hidden. */
export function offer(select, pairs, value) {
  select.replaceChildren(...pairs.map(([key, text]) => new Option(text, key)));
  if (pairs.some(([key]) => String(key) === String(value))) select.value = value;
  select.hidden = !pairs.length;
}

/** A context that draws in CSS pixels, on a canvas as fine as the screen. */
export function sized(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [cols, rows] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== cols || canvas.height !== rows) Object.assign(canvas, { width: cols, height: rows });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = "12px system-ui, sans-serif";
  return { context, width, height };
}

export function strokeLine(context, points, colour, width = 1, closed = false) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  if (closed) context.closePath();
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "round", lineCap: "round" });
  context.stroke();
}
