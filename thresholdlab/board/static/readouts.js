// The sentence, the matrix and the metric tiles.
import { element, setText, swatch } from "./dom.js";

export class Readouts {
  constructor(board) {
    this.board = board;
    this.sentence = element("p", "tl-sentence");
    this.explanation = element("p", "tl-explanation");
    this.unscaled = element("p", "tl-explanation tl-unscaled");
    this.unscaled.hidden = !board.spec.unscaled;
    this.cells = [];
    this.matrix = this.buildMatrix(board.spec.matrix);
    this.tileParts = board.spec.tiles.map((tile) => this.buildTile(tile));
    this.tiles = element("div", "tl-tiles", {}, ...this.tileParts.map((tile) => tile.node));
  }

  buildMatrix({ title, columns, rows }) {
    const grid = element("div", "tl-matrix", {}, element("span"));
    grid.style.setProperty("--columns", columns.length);
    grid.append(...columns.map((name) => element("span", "tl-heading", {}, name)));
    for (const { name, colour, cells } of rows) {
      const label = element("span", "tl-class", { title: name }, name);
      grid.append(element("span", "tl-heading tl-row", {}, swatch(colour, "block"), label));
      grid.append(...cells.map((cell) => this.buildCell(cell, colour)));
    }
    const header = element("header", "", {}, element("b", "", {}, title));
    return element("section", "tl-card tl-counts", {}, header, grid);
  }

  buildCell(cell, colour) {
    const count = element("b", "", { "data-cell": cell.cell });
    const caption = element("span", "", {}, cell.label);
    const node = element("button", `tl-cell tl-${cell.tone}`, { type: "button" }, count, caption);
    node.style.setProperty("--class", colour);
    if (this.board.spec.listsRows) node.onclick = () => this.toggleRows(cell.cell);
    this.board.pointAt(node, { ...cell, cells: [cell.cell] });
    this.cells.push({ ...cell, node, count });
    return node;
  }

  toggleRows(cell) {
    const isListed = this.board.cursor.cell === cell;
    this.board.send({ cell: isListed ? "" : cell });
    if (!isListed) this.board.showRows?.();
  }

  buildTile(tile) {
    const label = element("span");
    const value = element("b", "", { "data-metric": tile.column });
    const node = element("div", "tl-card tl-tile", { tabindex: 0, role: "group" }, label, value);
    this.board.pointAt(node, tile);
    return { ...tile, node, labelNode: label, value };
  }

  // A template is a list of plain text and column names by turns.
  fill(template) {
    return template.map((part, index) => (index % 2 ? this.board.text(part) : part)).join("");
  }

  // Why there are no counts, if there are none.
  status() {
    const { typing, isCounted, isOnline } = this.board;
    if (isCounted) return null;
    if (typing) return "Press Enter to apply this threshold, or Escape to go back.";
    return isOnline ? "Counting…" : "Not applied yet: waiting for the connection.";
  }

  paint() {
    const { board } = this;
    const { row, pointedAt, spec } = board;
    const cursor = { ...board.cursor, note: (board.previewed ?? board).cursor.note };
    setText(this.sentence, this.status() ?? this.fill(spec.sentence));
    if (spec.unscaled) setText(this.unscaled, this.fill(spec.unscaled));
    for (const { cell, node, count } of this.cells) {
      setText(count, board.text(cell));
      node.dataset.light = board.lightOf(cell);
      if (spec.listsRows) node.ariaPressed = cursor.cell === cell;
    }
    for (const { column, label, isRepeat, node, labelNode, value } of this.tileParts) {
      setText(labelNode, board.stepped(label));
      setText(value, board.text(column));
      node.hidden = Boolean(isRepeat && board.stepped(isRepeat));
    }
    const unsent = board.isWaiting && !board.isOnline && "No connection. Your change is sent when it is back.";
    const note = unsent || (board.hasMoved ? "" : cursor.note);
    const isUndefined = (tile) => board.isCounted && Number.isNaN(row.value(tile.column));
    const subject = unsent ? null : pointedAt ?? (note ? null : this.tileParts.find(isUndefined));
    let text = subject ? this.fill(board.stepped(subject.explanation)) : note || spec.hint;
    if (subject?.column && isUndefined(subject)) text += ` (undefined, as ${row.text("why")})`;
    if (cursor.cell && subject?.cell === cursor.cell) text += " Their rows are listed below the board.";
    this.explanation.classList.toggle("tl-note", Boolean(note) && !subject);
    setText(this.explanation, text);
  }
}
