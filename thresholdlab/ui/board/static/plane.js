// Draws the decision boundary, and rings the misclassified points, over a chart of the plane.
import { element } from "./dom.js";
import { unpack } from "./table.js";

export class Plane {
  constructor(spec, panel) {
    this.panel = panel;
    for (const name of ["gridX", "gridY", "x", "y"]) this[name] = unpack(spec[name], Float32Array);
    this.surface = unpack(spec.surface, Float64Array);
    this.isPositive = unpack(spec.isPositive, Uint8Array);
    this.ranks = unpack(spec.ranks, Uint32Array);
    this.canvas = panel.area.appendChild(element("canvas", "tl-plane"));
  }

  resize() {
    this.canvas.width = this.panel.width * devicePixelRatio;
    this.canvas.height = this.panel.height * devicePixelRatio;
  }

  paint(row) {
    const pen = this.canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.strokeStyle = getComputedStyle(this.canvas).color;
    pen.lineCap = "round";
    this.ringErrors(pen, row.value("rows_flagged"));
    this.traceBoundary(pen, Number(row.text("threshold")));
  }

  ringErrors(pen, rowsFlagged) {
    pen.beginPath();
    this.ranks.forEach((rank, index) => {
      if (rank < rowsFlagged === Boolean(this.isPositive[index])) return;
      const [x, y] = this.panel.toPixels(this.x[index], this.y[index]);
      pen.moveTo(x + 4, y);
      pen.arc(x, y, 4, 0, 2 * Math.PI);
    });
    pen.globalAlpha = 0.6;
    pen.stroke();
    pen.globalAlpha = 1;
  }

  // Marching squares: in each grid cell, join the places where its edges cross the level.
  traceBoundary(pen, level) {
    const { gridX, gridY, surface } = this;
    const corners = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]];
    pen.beginPath();
    for (let j = 0; j < gridY.length - 1; j++) {
      for (let i = 0; i < gridX.length - 1; i++) {
        let crossings = 0;
        for (let edge = 0; edge < 4; edge++) {
          const from = corners[edge];
          const to = corners[edge + 1];
          const a = surface[(j + from[1]) * gridX.length + i + from[0]];
          const b = surface[(j + to[1]) * gridX.length + i + to[0]];
          if (a >= level === b >= level) continue;
          const share = (level - a) / (b - a);
          const x = gridX[i + from[0]] * (1 - share) + gridX[i + to[0]] * share;
          const y = gridY[j + from[1]] * (1 - share) + gridY[j + to[1]] * share;
          pen[crossings++ % 2 ? "lineTo" : "moveTo"](...this.panel.toPixels(x, y));
        }
      }
    }
    pen.lineWidth = 2.5;
    pen.stroke();
  }
}
