// A figure's traces on a canvas. Plotly takes several frames to draw them, so while a slider is
// held they are drawn here, over Plotly's axes.
import { element } from "./dom.js";
import { unpack } from "./table.js";

const TYPES = { f4: Float32Array, f8: Float64Array, u1: Uint8Array, i1: Int8Array, i2: Int16Array, i4: Int32Array };
const DASHES = { dash: [9, 9], dot: [3, 3], dashdot: [9, 3, 3, 3], longdash: [15, 15] };

// Plotly packs an array as its type and its bytes.
const numbers = (values) => (values.bdata === undefined ? values : (values.plain ??= unpack(values.bdata, TYPES[values.dtype])));

export class Sketch {
  constructor(panel) {
    this.panel = panel;
    this.canvas = element("canvas", "tl-plane");
    panel.area.prepend(this.canvas);
  }

  draw(traces) {
    const { canvas, panel } = this;
    [canvas.width, canvas.height] = [panel.width, panel.height].map((side) => (traces.length ? side * devicePixelRatio : 0));
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const trace of [...traces].sort((a, b) => (a.zorder ?? 0) - (b.zorder ?? 0))) {
      const [x, y] = [numbers(trace.x), numbers(trace.y)];
      const at = (across, up) => panel.toPixels(across ?? NaN, up ?? NaN, trace.yaxis === "y2" ? "yaxis2" : "yaxis");
      pen.beginPath();
      if (trace.type === "heatmap") wash(pen, trace, at(x[0], y.at(-1)), at(x.at(-1), y[0]), x.length);
      else if (trace.type === "bar") bars(pen, trace, x, y, at);
      else (trace.mode === "markers" ? dots : line)(pen, trace, Array.from(x, (across, index) => at(across, y[index])));
    }
  }
}

function line(pen, { line = {}, fill, fillcolor }, points) {
  let last = null;
  for (const point of points) {
    const isDefined = Number.isFinite(point[0] + point[1]);
    if (isDefined && last && line.shape === "vh") pen.lineTo(last[0], point[1]);
    if (isDefined && last && line.shape === "hv") pen.lineTo(point[0], last[1]);
    if (isDefined) pen[last ? "lineTo" : "moveTo"](...point);
    last = isDefined ? point : null;
  }
  Object.assign(pen, { fillStyle: fillcolor, strokeStyle: line.color, lineWidth: line.width ?? 2, lineJoin: "bevel" });
  if (fill === "toself") pen.fill();
  pen.setLineDash(DASHES[line.dash] ?? []);
  pen.stroke();
}

function dots(pen, { marker }, points) {
  const radius = marker.size / 2;
  for (const [x, y] of points) {
    pen.moveTo(x + radius * 1.15, y + radius / 2);
    if (marker.symbol !== "triangle-up") pen.arc(x, y, radius, 0, 2 * Math.PI);
    else for (const [right, down] of [[0, -1], [-1.15, 0.5]]) pen.lineTo(x + radius * right, y + radius * down);
  }
  pen.fillStyle = marker.color;
  pen.fill();
}

function bars(pen, trace, x, y, at) {
  const widths = numbers(trace.width);
  pen.fillStyle = trace.marker.color;
  x.forEach((middle, index) => {
    const [[left, top], [right, bottom]] = [at(middle - widths[index] / 2, y[index]), at(middle + widths[index] / 2, 0)];
    pen.fillRect(left, top, right - left, bottom - top);
  });
}

// One colour, whose strength is the value.
function wash(pen, { z, zmax, colorscale }, [left, top], [right, bottom], width) {
  const values = numbers(z);
  const [red, green, blue, alpha] = colorscale.at(-1)[1].match(/[\d.]+/g).map(Number);
  const [image, height] = [new ImageData(width, values.length / width), values.length / width];
  values.forEach((value, index) => {
    const flipped = (height - 1 - Math.floor(index / width)) * width + (index % width);
    image.data.set([red, green, blue, (255 * alpha * value) / zmax], 4 * flipped);
  });
  const small = new OffscreenCanvas(width, height);
  small.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(small, left, top, right - left, bottom - top);
}
