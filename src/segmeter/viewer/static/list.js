// The list of cases. Its order is fixed when it loads, so that "next" does not move under the reader.

import { $, element } from "./dom.js";

export class CaseList {
  #rows = new Map();

  constructor(onChoose) {
    $("cases").onclick = ({ target }) => {
      const key = target.closest("li")?.dataset.key;
      if (key) onChoose(key);
    };
    $("filter").oninput = ({ target }) => {
      for (const row of this.#rows.values()) row.hidden = !row.textContent.toLowerCase().includes(target.value.toLowerCase());
    };
  }

  has(key) {
    return this.#rows.has(key);
  }

  set(cases) {
    for (const { key, name, job, state, needs_review: doubtful, headline } of cases) {
      if (!this.has(key)) this.#rows.set(key, $("cases").appendChild(element("li", { dataset: { key } })));
      const row = this.#rows.get(key);
      const status = element("span", { dataset: { state: doubtful ? "doubt" : state } }, doubtful ? `needs review, ${state}` : state);
      row.replaceChildren(element("b", { title: name }, name), element("small", {}, status, job ? ` · ${headline || job}` : ""));
      row.dataset.signed = ["accepted", "rejected"].includes(state);
    }
    const signed = [...this.#rows.values()].filter((row) => row.dataset.signed === "true").length;
    $("tally").textContent = this.#rows.size ? `${signed} of ${this.#rows.size} signed` : "No cases";
  }

  mark(key) {
    $("cases").querySelector("[aria-current=true]")?.removeAttribute("aria-current");
    this.#rows.get(key)?.setAttribute("aria-current", "true");
    this.#rows.get(key)?.scrollIntoView({ block: "nearest" });
  }

  /** The key of the case that many places on, among those that the filter shows. */
  beside(key, step) {
    const shown = [...this.#rows].filter(([own, row]) => own === key || !row.hidden).map(([own]) => own);
    return shown[shown.indexOf(key) + step];
  }
}
