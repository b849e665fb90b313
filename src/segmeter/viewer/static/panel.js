// The result beside the picture.

import { $, element, offer } from "./dom.js";

const JOBS = { lv: "Left ventricle", lesion: "Lesion", breast: "Breast", spine: "Spine" };
const VIEWS = ["4ch", "2ch", "short-axis", "oesophageal"];
const UNITS = { ml_per_m2: "ml/m²", percent: "%", mm2: "mm²", mm: "mm", ml: "ml", px: "px", bpm: "bpm", degrees: "°" };
const UNLISTED = /^(view|planes|beats|lesions?|frame|bodies|lowest_level|greatest_loss_(body|level))$/;
const TABLES = {
  lv: { beat: "Beat", ed_frame: "ED", es_frame: "ES", ef_percent: "EF %", edv_ml: "EDV", esv_ml: "ESV" },
  lesion: { lesion: "Lesion", frame: "Frame", long_axis_: "Long", short_axis_: "Short" },
  spine: { level: "Level", anterior_height_: "Ha", middle_height_: "Hm", posterior_height_: "Hp", height_loss_percent: "Loss %" },
};

const figure = (value) => (typeof value === "number" && !Number.isInteger(value) ? value.toFixed(Math.abs(value) < 2 ? 2 : 1) : (value ?? "–"));

function measurement(key, value) {
  const unit = Object.keys(UNITS).find((name) => key.endsWith(`_${name}`));
  const name = (unit ? key.slice(0, -unit.length - 1) : key).replaceAll("_", " ").replace(/\b(ef|edv|esv|ed|es|sd)\b/g, (word) => word.toUpperCase());
  return [element("dt", {}, name[0].toUpperCase() + name.slice(1)), element("dd", {}, `${figure(value)} ${UNITS[unit] ?? ""}`)];
}

function showMeasurements({ measurements = {}, job, rows = [] }) {
  const repeated = (key) =>
    (key.endsWith("_px") && measurements.area_mm2) || (measurements.beats && /^(area_(px|mm2)|length_mm|volume_ml)$/.test(key));
  const shown = Object.entries(measurements).filter(([key, value]) => value !== null && !UNLISTED.test(key) && !repeated(key));
  $("measurements").replaceChildren(...shown.flatMap(([key, value]) => measurement(key, value)));
  const columns = Object.entries(TABLES[job] ?? TABLES.lesion);
  const cell = (row, key) => row[key] ?? row[`${key}mm`] ?? row[`${key}px`] ?? (key === "level" ? row.body : null);
  const lines = (job === "spine" ? rows.toReversed() : rows).map((row) => element("tr", {}, ...columns.map(([key]) => element("td", {}, figure(cell(row, key))))));
  const head = element("tr", {}, ...columns.map(([, title]) => element("th", {}, title)));
  $("rows").replaceChildren(...(rows.length > 1 ? [head, ...lines] : []));
}

function showChoices({ job, names = {}, choices = {}, spine_levels: levels = [] }, label) {
  const labels = job === "lv" ? { 1: "cavity", 2: "myocardium", 3: "left atrium" } : names;
  offer($("label"), Object.entries(labels), label);
  const pairs = { lv: VIEWS.map((view) => [view, view]), spine: levels.map((level) => [level, `lowest ${level}`]) }[job];
  offer($("choice"), pairs ? [["", job === "lv" ? "view unknown" : "unnamed"], ...pairs] : [], choices.view ?? choices.lowest);
  offer($("side"), choices.anterior ? ["left", "right"].map((side) => [side, `front ${side}`]) : [], choices.anterior);
}

export function showMethods(methods, job, method) {
  offer($("job"), Object.entries(JOBS), job);
  offer($("method"), methods[job].map((name) => [name, name]), method);
}

export function showResult(state, label, blind) {
  const { listed, doubts = [], notes = [] } = state;
  document.body.classList.toggle("has-result", Boolean(state.job));
  document.body.classList.toggle("signed", ["accepted", "rejected"].includes(state.state));
  $("name").textContent = $("name").title = listed.name;
  $("state").textContent = $("state").dataset.state = listed.state;
  const waiting = "Choose a job and run it, or click a lesion.";
  $("headline").textContent = state.job ? state.headline || (blind ? "Numbers are hidden" : "") : waiting;
  const stale = state.stale ? ["Your earlier correction was made on another version of this scan. It is kept, but not used."] : [];
  $("doubts").replaceChildren(...[...stale, ...doubts].map((text) => element("li", {}, text)));
  $("notes").replaceChildren(...notes.map((text) => element("li", {}, text.replace(/Give --spacing.*/, "Use the Ruler tool for millimetres.").replace(/Give the lowest body's.*/, "Choose the lowest level above."))));
  $("saved").textContent = state.revision ? `Saved, revision ${state.revision}` : "";
  for (const step of ["undo", "redo"]) document.querySelector(`[data-action=${step}]`).disabled = !state[`can_${step}`];
  document.querySelector("[data-action=carry]").disabled = state.shape[0] < 2;
  showChoices(state, label);
  showMeasurements(state);
}
