// The live board. Python sends a table of stops and, separately, where the bars stand (the
// cursor). While a bar is held this only looks rows up; letting go tells Python.
import { Controls } from "./controls.js";
import { element } from "./dom.js";
import { Panel } from "./panel.js";
import { Readouts } from "./readouts.js";
import { Table } from "./table.js";

const KEY_STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 20, PageDown: -20, End: 1e9, Home: -1e9 };
const boards = new Map();

class Board {
  root = element("div", "tl-board");
  panels = [];
  steps = {};
  unanswered = {};
  serial = 0;

  load({ version, layout, tables }) {
    this.version = version;
    this.tables = JSON.parse(tables).map((table) => new Table(table, this.steps));
    if (layout !== this.layout) this.build(layout);
    this.settle();
  }

  build(layout) {
    const spec = JSON.parse(layout);
    [this.layout, this.spec] = [layout, spec];
    this.panels.forEach((panel) => panel.destroy());
    this.row = this.pointedAt = null;
    this.isHeld = false;
    this.panels = spec.panels.map((panel) => new Panel(panel, this));
    this.controls = new Controls(this);
    this.readouts = new Readouts(this);
    const [top, bottom] = [true, false].map((isTop) =>
      this.panels.filter((panel) => panel.spec.isTop === isTop).map((panel) => panel.node),
    );
    const { sentence, matrix, tiles, explanation } = this.readouts;
    this.root.replaceChildren(
      this.controls.node,
      sentence,
      element("div", "tl-top", {}, ...top, matrix),
      tiles,
      explanation,
      element("div", "tl-bottom", {}, ...bottom),
    );
  }

  // Take Python's word for where things stand, unless the user has moved on since it was asked.
  settle() {
    const { cursor } = this;
    if (!cursor || cursor.version !== this.version) return;
    if (this.row && (this.isHeld || (this.isWaiting && cursor.serial < this.serial))) return;
    this.serial = Math.max(this.serial, cursor.serial);
    Object.assign(this.steps, cursor.steps);
    this.rows = cursor.rows.map((table) => new Table(table, this.steps).row(0));
    this.positions = this.rows.map((row) => row.value("position"));
    this.indices = [...cursor.indices];
    this.row = this.rows[0];
    this.unanswered = {};
    this.isWaiting = this.hasMoved = false;
    this.paint();
  }

  moveTo(bar, index, position) {
    const table = this.tables[bar];
    this.indices[bar] = Math.min(table.length - 1, Math.max(0, index));
    this.row = this.rows[bar] = table.row(this.indices[bar]);
    this.positions[bar] = position ?? this.row.value("position");
    this.movedBar = bar;
    this.isHeld = this.hasMoved = true;
    this.paintSoon();
  }

  slide(bar, position) {
    // The bars are listed from the flagged side, and may meet but not cross.
    const { side } = this.spec;
    const other = this.positions[1 - bar];
    if (other !== undefined && side * (position - other) * (bar ? 1 : -1) > 0) position = other;
    this.moveTo(bar, this.tables[bar].indexAt(position, side), position);
  }

  step(bar, event) {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    const move = -this.spec.side * KEY_STEPS[event.key] * (event.shiftKey ? 10 : 1);
    // A typed threshold can lie between two stops, which its index shows as a half.
    this.moveTo(bar, (move > 0 ? Math.floor : Math.ceil)(this.indices[bar]) + move);
  }

  nearestBar(position) {
    const nudge = (bar) => (bar ? -1 : 1) * this.spec.side * 1e-6;
    const distances = this.positions.map((at, bar) => Math.abs(at + nudge(bar) - position));
    return distances.indexOf(Math.min(...distances));
  }

  release() {
    const bar = this.movedBar;
    this.movedBar = undefined;
    if (bar === undefined) {
      this.isHeld = false;
      return this.settle();
    }
    this.positions[bar] = this.row.value("position");
    this.paint();
    delete this.unanswered.best;
    this.send({ [this.spec.bars[bar].key]: this.row.text("threshold") });
  }

  // Changes are repeated until answered, because Streamlit keeps only the last of a quick burst.
  send(change) {
    this.isHeld = false;
    this.isWaiting = true;
    this.root.dataset.settled = false;
    this.trigger("change", { ...Object.assign(this.unanswered, change), serial: ++this.serial });
  }

  // Text that depends on a slider comes as one option for each of its steps.
  stepped(text) {
    return text.by ? text.options[this.steps[text.by]] : text;
  }

  lightOf(cell) {
    if (!this.pointedAt) return "";
    return this.pointedAt.cells.includes(cell) ? "on" : "off";
  }

  paintSoon() {
    this.frame ??= requestAnimationFrame(() => this.paint());
  }

  paint() {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    if (!this.row) return;
    for (const part of [this.controls, this.readouts, ...this.panels]) part.paint();
    const isDrawn = this.panels.every((panel) => panel.plotly);
    this.root.dataset.settled = isDrawn && !this.isWaiting && !this.isHeld;
  }
}

function boardFor(key) {
  if (!boards.has(key)) boards.set(key, new Board());
  return boards.get(key);
}

export function showBoard({ data, parentElement, setTriggerValue }) {
  const board = boardFor(data.key);
  board.trigger = setTriggerValue;
  if (board.root.parentNode !== parentElement) {
    parentElement.append(board.root);
    board.isWaiting = board.isHeld = false;
  }
  if (data.version !== board.version) board.load(data);
}

export function showCursor({ data }) {
  const board = boardFor(data.key);
  board.cursor = data;
  board.settle();
}
