// Draws a value and its interval for each period. The frames are described in board/periods.py.
import { element, setText } from "./dom.js";
import { unpack } from "./table.js";

const [TOP, UNDEFINED] = [254, 255];
const INSET = 6;

export class Timeline {
  constructor(spec, panel) {
    Object.assign(this, spec, { panel });
    this.canvas = panel.area.appendChild(element("canvas", "tl-plane tl-timeline"));
    this.ticks = [0, 1, 2].map((index) => panel.area.appendChild(element("span", `tl-tick tl-tick-${index}`)));
  }

  resize() {
    this.canvas.width = this.panel.width * devicePixelRatio;
    this.canvas.height = this.panel.height * devicePixelRatio;
    this.painted = null;
  }

  paint(row) {
    const [frame, { color }] = [row.text(this.column), getComputedStyle(this.canvas)];
    if (this.painted === frame && this.ink === color) return;
    [this.painted, this.ink] = [frame, color];
    this.ticks.forEach((node, index) => setText(node, frame.ticks[index]));
    const [heights, size] = [unpack(frame.heights, Uint8Array), this.isPartial.length];
    const [values, lows, highs] = [0, 1, 2].map((run) => heights.subarray(run * size, (run + 1) * size));
    this.step = this.panel.width / size;
    const pen = this.canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.drawGuides(pen, frame);
    pen.fillStyle = this.colour;
    pen.globalAlpha = frame.isExact ? 0.3 : 0.14;
    const width = Math.min(14, this.step * 0.7);
    lows.forEach((low, index) => {
      if (low === UNDEFINED) return;
      const top = this.y(highs[index]);
      pen.fillRect(this.x(index) - width / 2, top, width, this.y(low) - top);
    });
    pen.globalAlpha = 1;
    this.drawValues(pen, values);
  }

  x(index) {
    return (index + 0.5) * this.step;
  }

  y(height) {
    return INSET + (1 - height / TOP) * (this.panel.height - 2 * INSET);
  }

  drawGuides(pen, { bounds, stopped }) {
    const { width, height } = this.panel;
    pen.fillStyle = pen.strokeStyle = this.ink;
    pen.globalAlpha = 0.1;
    for (const level of [0, TOP / 2, TOP]) pen.fillRect(0, this.y(level), width, 1);
    if (stopped) {
      pen.fillStyle = this.alarmColour;
      pen.globalAlpha = 0.14;
      pen.fillRect(stopped[0] * this.step, 0, (stopped[1] - stopped[0]) * this.step, height);
    }
    pen.globalAlpha = 0.8;
    pen.setLineDash([5, 4]);
    pen.beginPath();
    for (const bound of bounds) {
      pen.moveTo(0, this.y(bound));
      pen.lineTo(width, this.y(bound));
    }
    pen.stroke();
    pen.setLineDash([]);
  }

  // The line breaks at a period without a value, and a partial period's dot is hollow.
  drawValues(pen, values) {
    pen.strokeStyle = this.colour;
    pen.lineWidth = 1.5;
    pen.beginPath();
    values.forEach((value, index) => {
      if (value === UNDEFINED) return;
      pen[values[index - 1] === UNDEFINED ? "moveTo" : "lineTo"](this.x(index), this.y(value));
    });
    pen.stroke();
    const radius = Math.max(1.2, Math.min(3, this.step / 4));
    values.forEach((value, index) => {
      if (value === UNDEFINED) return;
      pen.beginPath();
      const isPartial = this.isPartial[index];
      pen.arc(this.x(index), this.y(value), radius + isPartial, 0, 2 * Math.PI);
      pen[isPartial ? "stroke" : "fill"]();
    });
  }
}
