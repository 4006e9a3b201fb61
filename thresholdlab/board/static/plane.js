// Draws the decision boundary, and marks the misclassified points, over a chart of the plane.
import { element } from "./dom.js";
import { unpack } from "./table.js";

const RING_RADIUS = 4;
const RING_SPACING = 13;

export class Plane {
  constructor(spec, panel) {
    this.panel = panel;
    this.canvas = panel.area.appendChild(element("canvas", "tl-plane", { role: "img" }));
    this.load(spec);
  }

  load(spec) {
    this.painted = null;
    for (const name of ["grid", "x", "y"]) this[name] = unpack(spec[name], Float32Array);
    this.surface = unpack(spec.surface, Float64Array);
    this.isPositive = unpack(spec.isPositive, Uint8Array);
    this.ranks = unpack(spec.ranks, Uint32Array);
  }

  resize() {
    this.canvas.width = this.panel.width * devicePixelRatio;
    this.canvas.height = this.panel.height * devicePixelRatio;
    this.painted = null;
  }

  paint(row) {
    const [threshold, { color }] = [row.text("threshold"), getComputedStyle(this.canvas)];
    if (this.painted === threshold + color) return;
    this.painted = threshold + color;
    const pen = this.canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.strokeStyle = pen.fillStyle = color;
    pen.lineCap = "round";
    this.markErrors(pen, row.value("rows_flagged"));
    // "Flag nothing" is no number, and so crosses no edge.
    this.traceBoundary(pen, Number(threshold));
  }

  // Crowded rings would merge into a blob, so an error too near a ring gets only a dot.
  markErrors(pen, rowsFlagged) {
    const rings = [];
    const dotRadius = Math.min(1.2, Math.sqrt(this.panel.width * this.panel.height) / 300);
    let errors = 0;
    pen.globalAlpha = 0.7;
    this.ranks.forEach((rank, index) => {
      if (rank < rowsFlagged === Boolean(this.isPositive[index])) return;
      errors++;
      const [x, y] = this.panel.toPixels(this.x[index], this.y[index]);
      const isCrowded = rings.some((ring) => (ring.x - x) ** 2 + (ring.y - y) ** 2 < RING_SPACING ** 2);
      pen.beginPath();
      pen.arc(x, y, isCrowded ? dotRadius : RING_RADIUS, 0, 2 * Math.PI);
      if (isCrowded) return pen.fill();
      pen.stroke();
      rings.push({ x, y });
    });
    pen.globalAlpha = 1;
    this.canvas.ariaLabel = `The decision boundary, with ${errors} misclassified points marked`;
  }

  // Marching squares: in each grid cell, join the places where its edges cross the level.
  traceBoundary(pen, level) {
    const { grid, surface } = this;
    const width = grid.length;
    const corners = [0, 1, width + 1, width, 0];
    pen.beginPath();
    for (let cell = 0; cell < surface.length - width; cell++) {
      if (cell % width === width - 1) continue;
      let crossings = 0;
      for (let edge = 0; edge < 4; edge++) {
        const from = cell + corners[edge];
        const to = cell + corners[edge + 1];
        if (surface[from] >= level === surface[to] >= level) continue;
        const share = (level - surface[from]) / (surface[to] - surface[from]);
        const x = grid[from % width] * (1 - share) + grid[to % width] * share;
        const y = grid[Math.floor(from / width)] * (1 - share) + grid[Math.floor(to / width)] * share;
        pen[crossings++ % 2 ? "lineTo" : "moveTo"](...this.panel.toPixels(x, y));
      }
    }
    pen.lineWidth = 2.5;
    pen.stroke();
  }
}
