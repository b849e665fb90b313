// Ties the parts together: what each gesture, button and key asks for.

import { download, get, post, upload } from "./api.js";
import { $, element, offer } from "./dom.js";
import { CaseList } from "./list.js";
import { showMethods } from "./panel.js";
import { Session } from "./session.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { Pointer, TOOLS } from "./tools.js";

const stage = new Stage($("picture"));
const pointer = new Pointer(stage, onGesture);
const timeline = new Timeline(stage, (beats) => choose({ beats }));
const list = new CaseList((key) => session.run("Opening…", () => session.load(key)));
const session = new Session({ stage, timeline, list });

/** The frame is the one on screen now, not the one there when the edit's turn comes. */
function edit(change, note = "Saving…") {
  const { frame } = session.clip;
  return session.run(note, async () => {
    if (!session.clip.state.job) await session.start("lesion", lesionMethod());
    await session.edit({ frame, ...(typeof change === "function" ? change() : change) });
  });
}

const choose = (choices) => edit({ kind: "choose", choices });
const lesionMethod = () => ($("job").value === "lesion" ? $("method").value : "network");

function onGesture(tool, points, { dragged, shiftKey, altKey, radius }) {
  timeline.playing = false;
  if (tool === "calibrate") return askLength(points);
  if (tool !== "prompt") return edit({ kind: tool, points, radius });
  const { frame } = session.clip;
  edit(() => {
    const base = { kind: "prompt", method: lesionMethod() };
    const earlier = session.clicks?.frame === frame ? session.clicks : { frame, include: [], exclude: [] };
    if (dragged || !(shiftKey || altKey)) {
      session.clicks = { frame, include: dragged ? [] : [points[0]], exclude: [] };
      return dragged ? { ...base, box: [...points[0], ...points.at(-1)] } : { ...base, click: points[0] };
    }
    const side = altKey ? "exclude" : "include";
    session.clicks = { ...earlier, [side]: [...earlier[side], points[0]] };
    return { ...base, ...session.clicks };
  }, "Tracing…");
}

function askLength(points) {
  $("ruler").returnValue = "";
  $("ruler").onclose = () => $("ruler").returnValue && edit({ kind: "calibrate", points, millimetres: $("millimetres").valueAsNumber });
  $("ruler").showModal();
}

function runJob() {
  const [job, method] = [$("job").value, $("method").value];
  session.run(`Running ${method}…`, async () => {
    if (job === session.clip.state.job) await session.edit({ kind: "rerun", method });
    else await session.start(job, method);
    if (job === "lesion") useTool("prompt");
    session.refresh();
  });
}

function compare() {
  const method = $("method").value;
  session.run(`Running ${method}…`, async () => {
    stage.compared = stage.compared?.method === method ? null : await post(`cases/${session.key}/compare`, { method });
    $("compared").textContent = `Dashed, ${method}. ${stage.compared?.headline ?? ""}`;
    session.refresh();
  });
}

async function step(by) {
  const key = list.beside(session.key, by);
  if (key) await session.load(key);
}

function sign(state) {
  session.run("Saving…", async () => {
    await session.edit({ kind: "sign", state });
    await step(1);
  });
}

function renumber(by) {
  const { job, choices, spine_levels: levels } = session.clip.state;
  if (job !== "spine") return;
  choose({ lowest: choices.lowest ? (levels[levels.indexOf(choices.lowest) + by] ?? choices.lowest) : "L5" });
}

function useTool(name) {
  pointer.tool = name;
  for (const button of $("tool-buttons").children) button.ariaPressed = String(button.dataset.tool === name);
  $("hint").textContent = TOOLS[name].hint;
  stage.draw();
}

function takeInHand(label) {
  [stage.label, session.clicks] = [label, null];
  session.refresh();
}

function openFiles(files) {
  session.run("Opening…", async () => {
    const [first] = await upload(files);
    list.set((await get("cases")).cases);
    await session.load(first);
  });
}

const redrawn = (change) => () => {
  change();
  stage.draw();
};

// Keys, what they do, the work itself, and whether it needs no open case.
const ACTIONS = {
  accept: [["a"], "Accept, and go to the next case", () => sign("accepted")],
  reject: [["r"], "Reject, and go to the next case", () => sign("rejected")],
  next: [["ArrowDown", "j"], "Next case", () => session.run("Opening…", () => step(1)), true],
  previous: [["ArrowUp", "k"], "Previous case", () => session.run("Opening…", () => step(-1)), true],
  play: [[" "], "Play or pause", () => timeline.toggle()],
  forward: [["ArrowRight"], "Next frame or slice", () => timeline.go(session.clip.frame + 1)],
  back: [["ArrowLeft"], "Previous frame or slice", () => timeline.go(session.clip.frame - 1)],
  run: [["g"], "Run the chosen job and method", runJob],
  compare: [["d"], "Lay the chosen method over the contour", compare],
  undo: [["Ctrl+z", "z"], "Undo", () => edit({ kind: "undo" })],
  redo: [["Ctrl+Z", "Ctrl+y", "Z"], "Redo", () => edit({ kind: "redo" })],
  snap: [["s"], "Snap the contour to the edge", () => edit({ kind: "snap", points: [] })],
  carry: [["n"], "Carry the correction to 3 frames each way", () => edit({ kind: "carry", reach: 3 }, "Carrying…")],
  remove: [["Delete", "Backspace"], "Delete the contour on this frame", () => edit({ kind: "delete" })],
  removeAll: [["Ctrl+Delete", "Ctrl+Backspace"], "Delete it on every frame", () => edit({ kind: "delete", everywhere: true })],
  reset: [[], "Back to the automatic result", () => edit({ kind: "reset" })],
  up: [["l"], "Name each vertebra one level higher", () => renumber(1)],
  down: [["L"], "Name each one level lower", () => renumber(-1)],
  hide: [["v"], "Hide or show the contours", redrawn(() => (stage.showContours = !stage.showContours))],
  fit: [["f"], "Reset zoom and window", () => stage.reset()],
  smaller: [["["], "Smaller brush", redrawn(() => (pointer.radius = Math.max(pointer.radius / 1.25, 2)))],
  larger: [["]"], "Larger brush", redrawn(() => (pointer.radius = Math.min(pointer.radius * 1.25, 150)))],
  help: [["?"], "These keys", () => $("keys").showModal(), true],
  ...Object.fromEntries(Object.entries(TOOLS).map(([name, tool]) => [`use-${name}`, [[tool.key], `${tool.name} tool`, () => useTool(name)]])),
};

function perform([, , work, always]) {
  if (session.clip || always) work();
}

function keyName(key) {
  return { " ": "Space" }[key] ?? key.replace("Arrow", "").replace(/(^|\+)([A-Z])$/, "$1Shift+$2").replace(/\b[a-z]$/, (letter) => letter.toUpperCase());
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || document.querySelector("dialog[open]") || event.altKey) return;
  const pressed = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + event.key;
  const action = Object.values(ACTIONS).find(([keys]) => keys.includes(pressed));
  if (/^[1-9]$/.test(pressed) && session.clip) takeInHand(Number(pressed));
  if (!action) return;
  event.preventDefault();
  // A held key must not sign off cases that nobody saw.
  if (!(event.repeat && [ACTIONS.accept, ACTIONS.reject].includes(action))) perform(action);
});
for (const button of document.querySelectorAll("[data-action]")) {
  const action = ACTIONS[button.dataset.action];
  button.title = action[1] + (action[0].length ? ` (${keyName(action[0][0])})` : "");
  button.onclick = () => perform(action);
}
const keyLines = Object.values(ACTIONS).filter(([keys]) => keys.length).map(([keys, text]) => [keyName(keys[0]), text]);
keyLines.push(["1 to 9", "Take that contour in hand"], ["Scroll", "Zoom"], ["Middle drag", "Pan"], ["Right drag", "Window and level"]);
$("keys").querySelector("dl").append(...keyLines.flatMap(([key, text]) => [element("dt", {}, key), element("dd", {}, text)]));
for (const [name, tool] of Object.entries(TOOLS)) {
  $("tool-buttons").append(element("button", { dataset: { tool: name }, title: `${tool.hint} (${keyName(tool.key)})`, onclick: () => useTool(name) }, tool.name));
}

// A select gives the keys back once it has been used.
addEventListener("change", ({ target }) => target.matches("select") && target.blur());
$("job").onchange = () => showMethods(session.settings.methods, $("job").value);
$("label").onchange = () => takeInHand(Number($("label").value));
$("choice").onchange = () => choose({ [session.clip.state.job === "lv" ? "view" : "lowest"]: $("choice").value || null });
$("side").onchange = () => choose({ anterior: $("side").value });
$("export").onchange = () => {
  const format = $("export").value;
  $("export").value = "";
  session.run("Exporting…", () => download(`cases/${session.key}/export`, { format }, `${session.clip.state.listed.name}-${format}.zip`));
};
$("open").onclick = () => $("files").click();
$("files").onchange = ({ target }) => target.files.length && openFiles([...target.files]);
$("message").onclick = () => ($("message").hidden = true);
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop" && event.dataTransfer.files.length) openFiles([...event.dataTransfer.files]);
  });
}

useTool("prompt");
session.run("Opening…", async () => {
  const settings = (session.settings = await get("cases"));
  $("reader").textContent = settings.reader + (settings.blind ? ", blind" : "");
  offer($("export"), [["", "Export…"], ...settings.formats.map((format) => [format, format.toUpperCase()])]);
  list.set(settings.cases);
  const key = list.has(location.hash.slice(1)) ? location.hash.slice(1) : settings.cases[0]?.key;
  if (key) await session.load(key);
});
