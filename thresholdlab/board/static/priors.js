// The board of Class priors. It talks to its host as the threshold's board does, and while the
// slider is held it only looks rows up in the table that board/priors.py made.
import { Board } from "./board.js";
import { element, setText } from "./dom.js";
import { Table } from "./table.js";

const LETTERS_ACROSS = 70;

export class PriorsBoard extends Board {
  showScene({ version, packed }) {
    if (version === this.version) return;
    const { layout, table } = JSON.parse(packed);
    [this.version, this.spec, this.table] = [version, layout, new Table(table, {})];
    this.painters = [];
    const cards = [layout.hasLabels && this.buildMatrix(), this.buildShares()].filter(Boolean);
    this.note = element("p", "tl-explanation");
    this.root.dataset.arrangement = "priors";
    this.root.replaceChildren(
      this.showing(element("p", "tl-sentence"), "sentence"),
      this.buildControls(),
      this.note,
      element("div", "tl-tiles", {}, ...layout.tiles.map((tile) => this.buildTile(tile))),
      element("div", "tl-priors-cards", {}, ...cards),
    );
    this.row = null;
    this.isHeld = false;
    this.settle();
  }

  // The node, from now on with a column's text.
  showing(node, column) {
    this.painters.push((row) => setText(node, row.text(column)));
    return node;
  }

  buildControls() {
    const { strengths, goals } = this.spec;
    const range = { type: "range", min: 0, max: strengths.length - 1, "aria-label": "Strength" };
    const slider = (this.slider = element("input", "", range));
    slider.oninput = () => {
      this.row = this.table.row(slider.valueAsNumber);
      this.isHeld = this.hasMoved = true;
      this.paintSoon();
    };
    slider.onchange = () => {
      delete this.unanswered.best;
      this.send({ strength: strengths[slider.valueAsNumber] });
    };
    slider.onpointerup = slider.onblur = () => {
      this.isHeld = false;
      this.paintSoon();
    };
    const output = this.showing(element("span", "tl-output"), "strength");
    const label = element("label", "tl-strength", {}, "Strength of the correction", slider, output);
    const controls = element("div", "tl-controls", {}, label);
    this.goal = element("select", "", { "aria-label": "Goal" }, ...goals.map(([value, name]) => element("option", "", { value }, name)));
    this.goal.onchange = () => this.send({ goal: this.goal.value });
    const best = element("button", "tl-primary", { type: "button" }, "Go to best");
    best.onclick = () => this.send({ best: true });
    if (goals.length) controls.append(element("label", "tl-goal", {}, "Goal", this.goal), best);
    return controls;
  }

  buildTile({ column, label, before }) {
    const value = this.showing(element("b", "", { "data-metric": column }), column);
    return element("div", "tl-card tl-tile", {}, element("span", "", {}, label), value, element("span", "", {}, before));
  }

  className(index) {
    return element("span", "tl-name", { title: this.spec.classes[index] }, this.spec.shortNames[index]);
  }

  card(title, key, body) {
    const header = element("header", "", {}, element("b", "", {}, title), element("span", "tl-key", {}, key));
    return element("div", "tl-card", {}, header, body);
  }

  buildMatrix() {
    const indices = [...this.spec.inMatrix.keys()];
    const name = (index) => this.className(this.spec.inMatrix[index]);
    const headings = indices.map(name);
    const isTight = headings.some((heading) => heading.textContent.length * indices.length > LETTERS_ACROSS);
    for (const heading of headings) heading.classList.toggle("tl-upright", isTight);
    const grid = element("div", "tl-classes-matrix", {}, element("span"), ...headings);
    grid.style.setProperty("--columns", indices.length);
    for (const i of indices) {
      grid.append(name(i));
      for (const j of indices) {
        const [column, cell] = [`cell ${i} ${j}`, element("span", i === j ? "tl-hit" : "tl-miss", { "data-cell": `${i} ${j}` })];
        grid.append(this.showing(cell, column));
        this.painters.push((row) => cell.style.setProperty("--shade", row.value(column)));
      }
    }
    return this.card("Confusion matrix", "true class ↓, predicted →", grid);
  }

  buildShares() {
    const grid = element("div", "tl-shares", { tabindex: 0, role: "group", "aria-label": this.spec.sharesTitle });
    for (const index of this.spec.classes.keys()) {
      const [column, bar, mark] = [`share ${index}`, element("i"), element("u")];
      mark.style.left = `${100 * (this.table.value(column, 0) || 0)}%`;
      this.painters.push((row) => (bar.style.scale = `${row.value(column) || 0} 1`));
      const value = this.showing(element("b", "", { "data-share": index }), column);
      grid.append(this.className(index), element("span", "tl-track", {}, bar, mark), value);
    }
    return this.card(this.spec.sharesTitle, "a line marks the uncorrected", grid);
  }

  settle() {
    const { cursor } = this;
    if (!cursor || cursor.version !== this.version) return;
    if (cursor.serial >= this.serial) [this.serial, this.unanswered] = [cursor.serial, {}];
    if (this.row && (this.isHeld || this.isWaiting)) return;
    [this.slider.value, this.goal.value] = [cursor.step, cursor.goal];
    this.row = this.table.row(cursor.step);
    this.hasMoved = false;
    this.paint();
  }

  paint() {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    if (!this.row) return;
    for (const painter of this.painters) painter(this.row);
    this.slider.ariaValueText = this.row.text("strength");
    const unsent = this.isWaiting && !this.isOnline && "No connection. Your change is sent when it is back.";
    setText(this.note, unsent || (!this.hasMoved && this.cursor.note) || this.spec.hint);
    this.root.dataset.settled = !this.isWaiting && !this.isHeld;
  }
}
