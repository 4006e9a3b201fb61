// The board in a saved page. There is no Python, so changes are answered from what saved.py sent.
import { Board } from "../../static/board.js";
import { setText } from "../../static/dom.js";

class SavedBoard extends Board {
  open(variant) {
    this.variant = variant;
    this.showScene(variant.scene);
    this.show({ ...variant.cursor, steps: { ...variant.cursor.steps, ...this.steps } });
    if (this.placement) this.send(this.placement);
  }

  show(cursor) {
    this.showCursor({ ...this.cursor, steps: { ...this.steps }, ...cursor, serial: this.serial });
  }

  resend() {
    const change = this.unanswered;
    const bar = this.bars.find(({ action }) => action in change);
    if (change.best || bar) this.placement = change;
    if (change.best) this.show(this.stepped(this.variant.best));
    else this.show(bar ? this.nearestTo(bar, change[bar.action].trim()) : { note: "" });
  }

  // The cursor for a threshold, which was dragged to or typed.
  nearestTo(bar, typed) {
    const { bars } = this.variant.cursor;
    const texts = bar.table.columns.threshold.texts;
    const saved = bars[bar.action].row.columns.threshold.texts[0];
    const distance = (text) => (text === typed ? 0 : Math.abs(Number(text) - Number(typed || NaN)));
    const known = [saved, ...texts].filter((text) => Number.isFinite(distance(text)));
    if (!known.length) return { note: `“${typed}” is not a threshold. Type a number such as ${bar.row.text("now")}.` };
    const nearest = known.reduce((best, text) => (distance(text) < distance(best) ? text : best));
    const place = nearest === saved ? bars[bar.action] : { index: texts.indexOf(nearest) };
    const note = distance(nearest) ? `This page has no counts for ${typed}. The nearest threshold that it has is ${nearest}.` : "";
    return { bars: { ...bars, [bar.action]: place }, note };
  }

  // Each of two bars has counts only for where the other was saved, so that one goes back there.
  moveTo(bar, index, position) {
    const { bars } = this.variant.cursor;
    if (this.bars.some((other) => other !== bar && this.cursor.bars[other.action] !== bars[other.action])) {
      this.isHeld = false;
      this.show({ bars, note: "" });
    }
    super.moveTo(bar, index, position);
  }

  // For the same reason, the counts on show are those of the bar that has moved.
  settle() {
    super.settle();
    const review = this.cursor?.bars.review;
    if (!review || review.row || this.isHeld) return;
    this.row = this.bars.find((bar) => bar !== this.flagBar).row;
    this.paint();
  }
}

export default (plotly) => {
  const { variants, first } = JSON.parse(document.querySelector("#variants").textContent);
  const board = new SavedBoard({ plotly });
  const [menu, next, answer] = ["#variant", "#next", "#answer"].map((id) => document.querySelector(id));
  const open = (index) => {
    board.open(variants[index]);
    if (menu) menu.selectedIndex = index;
    if (answer) setText(answer, variants[index].answer);
  };
  menu?.addEventListener("change", () => open(menu.selectedIndex));
  next?.addEventListener("click", () => open((menu.selectedIndex + 1) % variants.length));
  board.attach(document.querySelector("#board"));
  open(first);
};
