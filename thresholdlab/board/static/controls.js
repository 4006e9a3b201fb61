// The row of controls above the board.
import { element, setText } from "./dom.js";

export class Controls {
  constructor(board) {
    this.board = board;
    const { goals, sliders } = board.spec;
    this.node = element("div", "tl-controls");
    this.fields = board.bars.map((bar) => ({ bar, field: this.buildField(bar) }));
    this.sliders = sliders.map((slider) => this.buildSlider(slider));
    if (goals.length) this.buildGoal(goals);
    if (board.spec.hasBest) this.buildBest();
  }

  add(label, ...children) {
    this.node.append(element("label", "", {}, element("span", "", {}, label), ...children));
  }

  buildField(bar) {
    const attributes = { type: "text", spellcheck: false, "aria-label": `${bar.name}, typed` };
    const field = element("input", "tl-field", attributes);
    const { board } = this;
    field.oninput = () => {
      board.typing = field;
      board.paint();
    };
    field.onfocus = () => field.select();
    field.onblur = () => {
      if (board.typing !== field) return;
      [board.typing, bar.typed] = [null, field.value];
      board.place(bar, field.value);
    };
    field.onkeydown = (event) => {
      if (event.key === "Enter") field.onblur();
      if (event.key === "Escape") {
        board.typing = null;
        board.paint();
      }
      if (event.key === "ArrowUp" || event.key === "ArrowDown") board.step(bar, event);
    };
    field.onkeyup = () => board.release();
    this.add(bar.label, field);
    return field;
  }

  buildSlider(slider) {
    const attributes = { type: "range", min: 0, max: slider.values.length - 1, "aria-label": slider.name };
    const input = element("input", "", attributes);
    const output = element("span", "tl-output");
    input.disabled = slider.values.length === 1;
    input.oninput = () => {
      this.board.steps[slider.key] = input.valueAsNumber;
      this.board.isHeld = true;
      this.board.paintSoon();
    };
    input.onchange = () => this.board.send({ [slider.key]: slider.values[input.valueAsNumber] });
    input.onpointerup = input.onblur = () => (this.board.isHeld = false);
    this.add(slider.label, input, output);
    this.board.pointAt(this.node.lastChild, { explanation: [slider.help] });
    return { ...slider, input, output };
  }

  buildGoal(goals) {
    const options = goals.map(([key, label]) => element("option", "", { value: key }, label));
    this.goal = element("select", "", { "aria-label": "Goal" }, ...options);
    this.goal.onchange = () => this.board.send({ goal: this.goal.value });
    this.add("Goal", this.goal);
    this.node.lastChild.className = "tl-goal";
  }

  buildBest() {
    const button = element("button", "tl-primary", { type: "button" }, "Go to best");
    button.onclick = () => this.board.send({ best: true });
    this.node.append(button);
  }

  paint() {
    const { steps, isWaiting, typing, cursor } = this.board;
    for (const { bar, field } of this.fields) {
      const text = this.board.typedFor(bar) ?? bar.row.text("threshold");
      if (typing !== field && field.value !== text) field.value = text;
    }
    for (const { key, input, output, texts } of this.sliders) {
      if (input.valueAsNumber !== steps[key]) input.value = steps[key];
      input.ariaValueText = texts[steps[key]];
      setText(output, texts[steps[key]]);
    }
    if (this.goal && !isWaiting && this.goal.value !== cursor.goal) this.goal.value = cursor.goal;
  }
}
