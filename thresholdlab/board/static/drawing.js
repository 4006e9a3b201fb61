// Shapes over a chart, which light up as the bar passes their case. They come from lab/cases.py.
import { element, setText } from "./dom.js";

export class Drawing {
  constructor(spec, panel) {
    this.panel = panel;
    this.caption = panel.node.appendChild(element("p", "tl-story"));
    this.load(spec);
  }

  load({ shapes, captions }) {
    this.shapes?.forEach(({ node }) => node.remove());
    this.captions = captions;
    this.shapes = shapes.map((shape) => {
      const node = element("div", `tl-shape tl-${shape.kind}`, {}, shape.text);
      node.style.setProperty("--class", shape.colour);
      return { ...shape, node };
    });
    this.panel.area.prepend(...this.shapes.map((shape) => shape.node));
    this.resize();
  }

  resize() {
    for (const { x, y, node } of this.shapes) {
      const [left, top] = this.panel.toPixels(x[0], y[1]);
      const [right, bottom] = this.panel.toPixels(x[1], y[0]);
      const box = { left, top, width: right - left, height: bottom - top };
      for (const [side, pixels] of Object.entries(box)) node.style[side] = `${pixels}px`;
    }
  }

  paint(row) {
    const flagged = row.value("rows_flagged");
    for (const { step, node } of this.shapes) {
      node.classList.toggle("tl-reached", step <= flagged);
      node.classList.toggle("tl-latest", step === flagged);
    }
    setText(this.caption, this.captions[flagged]);
  }
}
