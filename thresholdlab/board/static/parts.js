// A board for one of several labels or segments, with the table of them all. The table comes from
// board/parts.py. Its picked row and its totals are looked up among the board's stops.
import { Board } from "./board.js";
import { element, setText } from "./dom.js";

const SEARCH_FROM = 15;
const ROWS_A_BLOCK = 25;
const ROW_STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: 1e9, Home: -1e9 };
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export class JointBoard extends Board {
  parts = new Parts(this);

  // Each threshold says whose it is, because another row may be picked before Python hears of it.
  place(bar, threshold) {
    const move = [this.parts.data.picked, bar.action, threshold];
    const others = (this.unanswered.moves ?? []).filter(([a, b]) => a !== move[0] || b !== move[1]);
    this.send({ [bar.action]: threshold, moves: [...others, move] });
  }

  preview(frame, isLate) {
    super.preview(frame, isLate);
    const table = this.previewed?.parts ?? this.parts.ownTable;
    if (table && table !== this.parts.table) this.parts.take(table);
  }

  paint() {
    super.paint();
    this.parts.paint();
  }
}

// The browser skips blocks that are out of sight, so a thousand rows hardly slow a drag.
function* inBlocks(rows) {
  for (let start = 0; start < rows.length; start += ROWS_A_BLOCK) {
    const block = element("div", "", { role: "presentation" }, ...rows.slice(start, start + ROWS_A_BLOCK));
    block.style.setProperty("--rows", block.children.length);
    yield block;
  }
}

class Parts {
  order = { column: null, sign: 1 };

  constructor(board) {
    this.board = board;
    this.search = element("input", "tl-field", { type: "search", spellcheck: false });
    this.search.oninput = () => this.arrange();
    [this.head, this.body, this.foot] = ["head", "body", "foot"].map((part) =>
      element("div", `tl-parts-${part}`, { role: "rowgroup" }),
    );
    this.body.onclick = (event) => this.pick(event.target.closest("[role=row]"));
    this.body.onkeydown = (event) => this.step(event);
    this.grid = element("div", "tl-parts-grid", { role: "grid" }, this.head, this.body, this.foot);
    this.status = element("p", "tl-parts-status", { role: "status" });
    this.root = element("div", "tl-parts", {}, this.search, this.grid, this.status);
  }

  show(parent, { table, version }) {
    if (this.root.parentNode !== parent) parent.append(this.root);
    [this.version, this.ownTable] = [version, table];
    if (table !== this.table) this.take(table);
    this.paint();
  }

  take(table) {
    const before = this.data;
    [this.table, this.data] = [table, JSON.parse(table)];
    const shape = ({ names, remarks, title, totals, columns }) =>
      JSON.stringify([names, remarks, title, totals, columns.map((column) => column.title)]);
    const isNew = !before || shape(before) !== shape(this.data);
    if (isNew) this.build();
    for (const { cells, index } of this.rows) {
      this.data.columns.forEach(({ texts }, at) => setText(cells[at], texts[index]));
    }
    // Picking a row leaves the order alone, or the row would jump from under the pointer.
    if (isNew || before.picked === this.data.picked) this.arrange();
  }

  build() {
    const { noun, title, names, remarks, columns, totals } = this.data;
    const cell = (column) => element("span", column.isGoal ? "tl-is-goal" : "", { role: "gridcell" });
    const row = (header, cells) => element("div", "", { role: "row" }, header, ...cells);
    this.grid.ariaLabel = `Thresholds by ${noun}. Press Enter on a row to put it on the board.`;
    this.grid.style.setProperty("--columns", columns.length);
    this.grid.style.setProperty("--untotalled", 1 + columns.filter(({ key }) => !key).length);
    this.search.hidden = names.length < SEARCH_FROM;
    this.search.placeholder = this.search.ariaLabel = `Find a ${noun}`;
    this.search.value = "";
    this.headings = [{ title }, ...columns].map((column) => this.heading(column));
    this.head.replaceChildren(row(this.headings[0], this.headings.slice(1)));
    this.rows = names.map((name, index) => {
      const remark = remarks[index] ? [" ", element("small", "", {}, remarks[index])] : [];
      const header = element("span", "", { role: "rowheader", title: name }, element("bdi", "", {}, name), ...remark);
      const cells = columns.map(cell);
      const node = Object.assign(row(header, cells), { tabIndex: -1, ariaSelected: false });
      return { name, index, cells, node };
    });
    this.totals = totals.map(({ average, title, meaning, isGoal }) => {
      const cells = columns.map((column) => cell({ isGoal: isGoal && column.isGoal }));
      columns.forEach(({ key }, at) => key && (cells[at].dataset.total = `${average} ${key}`));
      return row(element("span", "", { role: "rowheader", title: meaning }, title), cells);
    });
    this.foot.replaceChildren(...this.totals);
    this.selected = this.tabStop = null;
  }

  heading({ title, meaning }) {
    const button = element("button", "", { type: "button", title: meaning ?? title }, title);
    button.onclick = () => {
      this.order = { column: title, sign: this.order.column === title ? -this.order.sign : 1 };
      this.arrange();
      this.body.scrollTop = 0;
    };
    return element("span", "", { role: "columnheader" }, button);
  }

  arrange() {
    const { columns, noun, title } = this.data;
    const at = [title, ...columns.map((column) => column.title)].indexOf(this.order.column);
    const { sign } = this.order;
    const wanted = this.search.value.trim().toLowerCase();
    this.shown = this.rows.filter(({ name }) => name.toLowerCase().includes(wanted));
    if (at === 0) this.shown.sort((a, b) => sign * byName(a.name, b.name));
    if (at > 0) {
      const values = this.rows.map((row) => this.valueOf(row, columns[at - 1]));
      // What is undefined goes last, either way.
      const last = (row) => Number(values[row.index] === null);
      this.shown.sort((a, b) => last(a) - last(b) || sign * (values[a.index] - values[b.index]));
    }
    const direction = sign > 0 ? "ascending" : "descending";
    this.headings.forEach((heading, place) => (heading.ariaSort = place === at ? direction : null));
    const nodes = this.shown.map((row) => row.node);
    const drawn = this.body.querySelectorAll("[role=row]");
    if (nodes.length !== drawn.length || nodes.some((node, place) => node !== drawn[place])) {
      this.body.replaceChildren(...inBlocks(nodes));
    }
    const found = `${this.shown.length} of ${this.rows.length} ${noun}s match. The totals are for all.`;
    setText(this.status, wanted ? found : `Pick one of the ${this.rows.length} ${noun}s to put it on the board.`);
    this.stopTabAt(this.selected?.node.isConnected ? this.selected.node : nodes[0]);
  }

  // Metrics are of what is flagged, also while the bar for review is the one that moves.
  liveRow({ live, action = "flag" }) {
    return live && this.isLive && this.board.bars.find((bar) => bar.action === action)?.row;
  }

  valueOf({ name, index }, column) {
    const { values, live, liveValue } = column;
    const row = name === this.data.picked && this.liveRow(column);
    if (!row) return values[index];
    const value = liveValue ? Number(row.text(liveValue)) : row.value(live);
    return Number.isNaN(value) ? null : value;
  }

  // The rows are one stop for the Tab key, and the arrow keys move among them.
  stopTabAt(node) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    if ((this.tabStop = node)) node.tabIndex = 0;
  }

  step(event) {
    const node = event.target.closest("[role=row]");
    if (event.key === "Enter" || event.key === " ") this.pick(node);
    else if (event.key in ROW_STEPS) {
      const place = this.shown.findIndex((row) => row.node === node) + ROW_STEPS[event.key];
      this.stopTabAt(this.shown[Math.max(0, Math.min(this.shown.length - 1, place))].node);
      this.tabStop.focus();
    } else return;
    event.preventDefault();
  }

  pick(node) {
    const row = this.rows.find((each) => each.node === node);
    if (row && row !== this.selected) this.board.send({ pick: row.name });
  }

  get isLive() {
    const { version, cursor, row } = this.board;
    return Boolean(row) && version === this.version && cursor.version === version;
  }

  paint() {
    if (!this.data) return;
    const { board, data } = this;
    const name = board.unanswered.pick ?? data.picked;
    if (this.selected?.name !== name) this.select(this.rows.find((row) => row.name === name));
    if (!this.isLive) return;
    const { cells } = this.rows[data.names.indexOf(data.picked)];
    data.columns.forEach((column, at) => {
      const row = this.liveRow(column);
      if (row) setText(cells[at], board.text(column.live, row));
    });
    for (const cell of this.foot.querySelectorAll("[data-total]")) {
      setText(cell, board.text(cell.dataset.total, board.flagBar.row));
    }
  }

  select(row) {
    if (this.selected) this.selected.node.ariaSelected = false;
    if (!(this.selected = row)) return;
    row.node.ariaSelected = true;
    if (!row.node.isConnected) return;
    this.stopTabAt(row.node);
    const [box, view] = [row.node, this.body].map((node) => node.getBoundingClientRect());
    if (box.bottom < view.top || box.top > view.bottom) this.body.scrollTop += box.top - view.top;
  }
}
