// The board in a saved page. There is no Python, so changes are answered from what saved.py sent.
import { Board } from "../../static/board.js";
import { setText } from "../../static/dom.js";
import { Table } from "../../static/table.js";

class SavedBoard extends Board {
  open(variant) {
    this.variant = variant;
    this.preview(null);
    this.showScene(variant.scene);
    this.show({ ...variant.cursor, steps: { ...variant.cursor.steps, ...this.steps } });
    if (this.placement) this.send(this.placement);
  }

  // What `open` would show, without drawing the board afresh.
  glance(variant) {
    if (variant === this.variant) return this.preview(null);
    const table = (variant.table ??= new Table(JSON.parse(variant.scene.tables).flag, this.steps));
    const typed = this.placement?.flag?.trim();
    const moved = typed && this.nearestTo({ ...this.flagBar, table }, typed, variant);
    const cursor = this.placement?.best ? this.stepped(variant.best) : moved?.bars ? moved : variant.cursor;
    this.preview({ spec: (variant.spec ??= JSON.parse(variant.scene.layout)), cursor, table });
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
  nearestTo(bar, typed, variant = this.variant) {
    const { bars } = variant.cursor;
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

// One sheet's board and settings. Only one setting stands away from where it was saved.
async function start(sheet, plotly, unzip) {
  const { variant, settings } = JSON.parse(await unzip(sheet.dataset.packed));
  const board = new SavedBoard({ plotly });
  const [controls, answer] = [sheet.querySelectorAll("[data-setting]"), sheet.querySelector(".tl-answer")];
  const turn = (turned, step) => {
    settings.forEach(({ names, variants }, index) => {
      const [control, at] = [controls[index], index === turned ? step : variants.indexOf(null)];
      control.value = at;
      if (control.type === "range") setText(control.nextElementSibling, (control.ariaValueText = names[at]));
    });
    const chosen = settings[turned]?.variants[step] ?? variant;
    if (answer) setText(answer, chosen.answer);
    return chosen;
  };
  controls.forEach((control, index) => {
    const step = () => Number(control.value);
    if (control.type === "button") control.onclick = () => board.open(turn(index, (step() + 1) % settings[index].names.length));
    if (control.type === "range") control.oninput = () => board.glance(turn(index, step()));
    control.onchange = () => board.open(turn(index, step()));
  });
  board.attach(sheet.querySelector(".tl-place"));
  board.open(turn());
}

export default (plotly, unzip) => {
  const [sheets, links] = [".tl-sheet", "nav a"].map((selector) => [...document.querySelectorAll(selector)]);
  const open = () => {
    const wanted = sheets[Number(location.hash.slice(1)) - 1] ?? sheets[0];
    sheets.forEach((sheet) => (sheet.hidden = sheet !== wanted));
    links.forEach((link, index) => (link.ariaCurrent = sheets[index] === wanted ? "page" : null));
    wanted.started ??= start(wanted, plotly, unzip);
  };
  addEventListener("hashchange", open);
  open();
};
