// The live board. A host attaches it, and passes on Python's two messages: the scene, with a
// table of stops, and the cursor, which says where the bars stand. While a bar is held this only
// looks rows up; letting go reports the change. Nothing here fetches anything or names an address.
import { Controls } from "./controls.js";
import { element } from "./dom.js";
import { Panel } from "./panel.js";
import { Readouts } from "./readouts.js";
import { Table } from "./table.js";

const KEY_STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 20, PageDown: -20, End: 1e9, Home: -1e9 };

export class Board {
  root = element("div", "tl-board");
  panels = [];
  steps = {};
  unanswered = {};
  serial = 0;
  isOnline = true;

  // `plotly` is the library or a promise of it. `report` takes a change to Python, whose next
  // cursor must carry that change's `serial`.
  constructor({ plotly, report }) {
    Object.assign(this, { plotly, report });
  }

  attach(parent) {
    if (this.root.parentNode === parent) return;
    parent.append(this.root);
    this.isHeld = false;
  }

  showScene({ version, layout, tables }) {
    if (version === this.version) return;
    this.version = version;
    if (layout !== this.layout) this.build(layout);
    const packed = JSON.parse(tables);
    for (const bar of this.bars) bar.table = new Table(packed[bar.action], this.steps);
    this.settle();
  }

  showCursor(cursor) {
    this.cursor = cursor;
    this.settle();
  }

  build(layout) {
    const spec = JSON.parse(layout);
    const focused = this.root.querySelector(":focus")?.ariaLabel;
    [this.layout, this.spec, this.ownSpec, this.previewed] = [layout, spec, spec, null];
    this.root.dataset.arrangement = spec.arrangement;
    this.panels.forEach((panel) => panel.destroy());
    this.row = this.pointedAt = this.typing = null;
    this.isHeld = false;
    this.bars = spec.bars.map((bar) => ({ ...bar }));
    this.flagBar = this.bars.find((bar) => bar.action === "flag");
    this.panels = spec.panels.map((panel) => new Panel(panel, this));
    this.controls = new Controls(this);
    this.readouts = new Readouts(this);
    const [top, bottom] = [true, false].map((isTop) =>
      this.panels.filter((panel) => panel.spec.isTop === isTop).map((panel) => panel.node),
    );
    const { sentence, unscaled, matrix, tiles, explanation } = this.readouts;
    this.root.replaceChildren(
      this.controls.node,
      sentence,
      unscaled,
      element("div", "tl-top", {}, ...top, matrix),
      tiles,
      explanation,
      element("div", "tl-bottom", {}, ...bottom),
    );
    const named = [...this.root.querySelectorAll("[aria-label]")];
    if (focused) named.find((node) => node.ariaLabel === focused)?.focus({ preventScroll: true });
  }

  // While a slider outside the board is held: its frame, or with null the board's own scene again.
  // A frame that is late leaves the counts blank, as they would be another step's.
  preview(frame, isLate = false) {
    this.isLate = isLate;
    if (this.row && frame !== this.previewed && !isLate) {
      [this.previewed, this.spec] = [frame, frame?.spec ?? this.ownSpec];
      this.panels.forEach((panel, index) => panel.preview(frame && frame.spec.panels[index]));
      this.stand(frame ?? { cursor: this.cursor });
    }
    this.paintSoon();
  }

  stand({ cursor, table }) {
    for (const bar of this.bars) {
      const { row, index } = cursor.bars[bar.action];
      // A host without Python names only the stop.
      bar.row = row ? new Table(row, this.steps).row(0) : (table ?? bar.table).row(index);
      bar.position = bar.row.value("position");
      bar.index = index;
    }
    this.row = this.flagBar.row;
  }

  // Take Python's word for where things stand, unless the user has moved on since it was asked.
  settle() {
    const { cursor } = this;
    if (!cursor || cursor.version !== this.version) return;
    if (cursor.serial >= this.serial) [this.serial, this.unanswered] = [cursor.serial, {}];
    if (this.row && (this.isHeld || this.isWaiting)) return;
    Object.assign(this.steps, cursor.steps);
    this.stand(this.previewed ?? { cursor });
    this.hasMoved = this.isTableStale = false;
    this.paint();
  }

  get isWaiting() {
    return Object.keys(this.unanswered).length > 0;
  }

  // Whether the row at hand belongs to the thresholds on show. Only Python can count a typed one.
  get isCounted() {
    return !this.typing && !this.isTableStale && !this.isLate && this.bars.every((bar) => this.typedFor(bar) === undefined);
  }

  typedFor(bar) {
    return this.unanswered[bar.action] === undefined ? undefined : bar.typed;
  }

  // A number to show. It is withheld while it would stand beside a threshold that is not its own.
  text(column, row = this.row) {
    return this.isCounted ? row.text(column) : "…";
  }

  setOnline(isOnline) {
    if (isOnline === this.isOnline) return;
    this.isOnline = isOnline;
    this.paint();
  }

  moveTo(bar, index, position) {
    if (this.previewed) this.preview(null);
    bar.index = Math.min(bar.table.length - 1, Math.max(0, index));
    this.row = bar.row = bar.table.row(bar.index);
    bar.position = position ?? this.row.value("position");
    this.movedBar = bar;
    this.typing = bar.typed = undefined;
    // Each of two bars has a table for where Python last saw the other.
    this.isTableStale = this.bars.some((other) => other !== bar && other.action in this.unanswered);
    this.isHeld = this.hasMoved = true;
    this.paintSoon();
  }

  // Along the axis, the way that a bar faces away from the other: 1 for right and -1 for left.
  outward(bar) {
    return bar === this.flagBar ? this.spec.side : -this.spec.side;
  }

  slide(bar, position) {
    // Of two bars that have met, a drag takes the one that can go its way.
    if (!this.movedBar && this.bars.every((each) => each.position === bar.position)) bar = this.nearestBar(position);
    // The bars may meet but not cross.
    const other = this.bars.find((each) => each !== bar);
    if (other && this.outward(bar) * (position - other.position) < 0) position = other.position;
    this.moveTo(bar, bar.table.indexAt(position, this.spec.side), position);
  }

  step(bar, event) {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    const move = -this.spec.side * KEY_STEPS[event.key] * (event.shiftKey ? 10 : 1);
    // A typed threshold can lie between two stops, which its index shows as a half.
    this.moveTo(bar, (move > 0 ? Math.floor : Math.ceil)(bar.index) + move);
  }

  nearestBar(position) {
    // The nudge tells apart two bars that have met.
    const distance = (bar) => Math.abs(bar.position + this.outward(bar) * 1e-6 - position);
    return this.bars.reduce((nearest, bar) => (distance(bar) < distance(nearest) ? bar : nearest));
  }

  release() {
    const bar = this.movedBar;
    this.movedBar = undefined;
    if (bar === undefined) {
      this.isHeld = false;
      return this.settle();
    }
    bar.position = this.row.value("position");
    this.place(bar, this.row.text("threshold"));
  }

  place(bar, threshold) {
    delete this.unanswered.best;
    this.send({ [bar.action]: threshold });
  }

  // Changes are repeated until answered, because a host may keep only the last of a quick burst.
  send(change) {
    this.isHeld = false;
    Object.assign(this.unanswered, change);
    this.serial++;
    this.resend();
    this.paint();
  }

  resend() {
    this.sentAt = performance.now();
    this.report({ ...this.unanswered, serial: this.serial });
  }

  giveUp() {
    this.unanswered = {};
    this.settle();
  }

  // Text that depends on a slider comes as one option for each of its steps.
  stepped(text) {
    return text.by ? text.options[this.steps[text.by]] : text;
  }

  // While a node is pointed at or has the focus, its subject is explained and its cells are lit.
  pointAt(node, subject) {
    const point = (target) => () => {
      this.pointedAt = target;
      this.paintSoon();
    };
    for (const name of ["pointerenter", "focusin"]) node.addEventListener(name, point(subject));
    for (const name of ["pointerleave", "focusout"]) node.addEventListener(name, point(null));
  }

  lightOf(cell) {
    if (!this.pointedAt?.cells) return "";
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
    this.root.dataset.counted = this.isCounted;
    const isDrawn = this.panels.every((panel) => panel.plotly);
    this.root.dataset.moving = Boolean(this.previewed || this.hasMoved);
    this.root.dataset.settled = isDrawn && !this.isWaiting && !this.isHeld;
  }
}
