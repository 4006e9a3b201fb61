// A Plotly chart, drawn once, under an overlay that moves. Redrawing Plotly would drop frames.
import { element, setText, swatch } from "./dom.js";
import { Drawing } from "./drawing.js";
import { Plane } from "./plane.js";
import { Sketch } from "./sketch.js";
import { Timeline } from "./timeline.js";

const AXES_MS = 80;

export class Panel {
  constructor(spec, board) {
    this.spec = this.ownSpec = spec;
    this.board = board;
    this.drawnSteps = {};
    this.chart = element("div", "tl-chart", { role: "img", "aria-label": spec.title });
    this.area = element("div", `tl-area ${spec.bars ? "tl-slides" : ""}`);
    const { l, r, t, b } = spec.figure.layout.margin;
    this.area.style.inset = `${t}px ${r}px ${b}px ${l}px`;
    this.legend = spec.legend.map((entry) => ({ ...entry, node: element("span") }));
    const keys = this.legend.map((entry) =>
      element("span", "tl-key", {}, swatch(entry.colour, entry.dash), entry.node),
    );
    const title = (this.title = element("b", "", {}, spec.title));
    this.node = element(
      "section",
      `tl-card tl-panel tl-panel-${spec.name}`,
      {},
      element("header", "", {}, title, ...keys),
      element("div", "tl-plot", {}, this.chart, this.area),
    );
    if (spec.meaning) {
      title.tabIndex = 0;
      title.onfocus = () => board.readouts.explanation.scrollIntoView({ block: "nearest" });
      board.pointAt(title, { explanation: [spec.meaning] });
    }
    this.buildOverlay();
    if (spec.bars || spec.markers.length) this.listen();
    this.observer = new ResizeObserver(() => this.draw());
    this.observer.observe(this.area);
  }

  buildOverlay() {
    const { spec, area, board } = this;
    this.regions = spec.regions.map((region) => {
      const veil = element("div", `tl-veil tl-half-${region.half} tl-${region.tone}`);
      const caption = element("div", `tl-caption tl-half-${region.half}`);
      area.append(veil, caption);
      return { ...region, veil, caption };
    });
    this.bars = new Map(spec.bars ? board.bars.map((bar) => [bar, this.buildBar(bar)]) : []);
    this.markers = spec.markers.map((marker) => {
      const node = area.appendChild(element("div", "tl-marker"));
      node.style.background = marker.colour;
      return { ...marker, node };
    });
    this.plane = spec.plane && new Plane(spec.plane, this);
    this.drawing = spec.drawing && new Drawing(spec.drawing, this);
    this.timeline = spec.timeline && new Timeline(spec.timeline, this);
  }

  // Another scene's panel in this one's place, or with null its own again.
  preview(spec) {
    this.spec = spec ?? this.ownSpec;
    const { figure, markers, plane, drawing, title } = this.spec;
    setText(this.title, title);
    this.markers.forEach((marker, index) => Object.assign(marker, markers[index]));
    this.plane?.load(plane);
    this.drawing?.load(drawing);
    if (!this.width) return;
    (this.sketch ??= new Sketch(this)).draw(spec ? figure.data : []);
    this.node.classList.toggle("tl-sketched", Boolean(spec));
    // Plotly follows with the axes when it can, and only if they differ.
    clearTimeout(this.redraw);
    const isStale = this.drawnAxes !== JSON.stringify(figure.layout) || (!spec && this.isBare);
    if (isStale) this.redraw = setTimeout(() => this.draw(), spec ? AXES_MS : 0);
  }

  buildBar(bar) {
    const node = this.area.appendChild(element("div", "tl-bar"));
    if (!this.regions.length) return node;
    const [low, high] = this.board.spec.range;
    node.append(element("span", "tl-grip", {}, "⟷"));
    const aria = { "aria-label": bar.name, "aria-valuemin": low, "aria-valuemax": high };
    for (const [name, value] of Object.entries({ role: "slider", tabindex: 0, ...aria })) {
      node.setAttribute(name, value);
    }
    node.onkeydown = (event) => this.board.step(bar, event);
    node.onkeyup = node.onblur = () => this.board.release();
    return node;
  }

  listen() {
    const { area, board } = this;
    let box, bar;
    const follow = ({ clientX, clientY }) => {
      const [x, y] = [clientX - box.left, clientY - box.top];
      if (this.spec.bars) board.slide(board.movedBar ?? bar, Math.min(1, Math.max(0, x / box.width)));
      else board.moveTo(bar, this.nearestStop(bar.table, x, y));
    };
    area.onpointerdown = (event) => {
      if (event.button || !board.row) return;
      event.preventDefault();
      box = area.getBoundingClientRect();
      bar = this.spec.bars ? board.nearestBar((event.clientX - box.left) / box.width) : board.flagBar;
      area.setPointerCapture(event.pointerId);
      this.bars.get(bar)?.focus({ preventScroll: true, focusVisible: false });
      board.isHeld = true;
      // Taking hold of the bar without moving it must not round a typed threshold to a stop.
      if (!event.target.closest(".tl-bar")) follow(event);
    };
    area.onpointermove = (event) => area.hasPointerCapture(event.pointerId) && follow(event);
    area.onpointerup = area.onpointercancel = () => board.release();
  }

  nearestStop(table, x, y) {
    const [marker] = this.markers;
    let [nearest, least] = [0, Infinity];
    for (let index = 0; index < table.length; index++) {
      const at = this.toPixels(table.value(marker.x, index), table.value(marker.y, index));
      const distance = Math.hypot(at[0] - x, at[1] - y);
      if (distance < least) [nearest, least] = [index, distance];
    }
    return nearest;
  }

  // Margins and ranges are fixed, so this needs nothing private of Plotly's.
  toPixels(x, y, axis = "yaxis") {
    const { layout } = this.spec.figure;
    const share = (value, [low, high]) => (value - low) / (high - low);
    return [share(x, layout.xaxis.range) * this.width, (1 - share(y, layout[axis].range)) * this.height];
  }

  async draw() {
    [this.width, this.height] = [this.area.clientWidth, this.area.clientHeight];
    if (!this.width) return;
    this.plane?.resize();
    this.drawing?.resize();
    this.timeline?.resize();
    this.board.paint();
    const plotly = await this.board.plotly;
    const { data, layout } = this.spec.figure;
    const size = { width: this.chart.clientWidth, height: this.chart.clientHeight };
    if (!size.width) return;
    const sized = { ...structuredClone(layout), ...size };
    const { ticktext } = sized.xaxis;
    if (ticktext && this.width < 7 * ticktext.join("  ").length) {
      sized.xaxis.ticktext = ticktext.map((text, index) => (index % 2 ? text : ""));
    }
    [this.drawnAxes, this.isBare] = [JSON.stringify(layout), this.spec !== this.ownSpec];
    // Without a trace on it, an axis is not drawn.
    const bare = data.map(({ yaxis }) => ({ x: [], y: [], yaxis }));
    await plotly.react(this.chart, this.isBare ? bare : data, sized, { staticPlot: true });
    this.plotly = plotly;
    this.board.paint();
  }

  paint() {
    const { board, width } = this;
    if (!width) return;
    const { row } = board;
    this.bars.forEach((node, bar) => {
      node.style.transform = `translateX(${bar.position * width}px)`;
      if (!node.role) return;
      node.setAttribute("aria-valuenow", bar.row.text("now"));
      node.setAttribute("aria-valuetext", bar.row.text("threshold"));
    });
    const edges = [0, ...board.bars.map((bar) => bar.position).sort((a, b) => a - b), 1];
    for (const region of this.regions) {
      const [from, to] = [edges[region.zone], edges[region.zone + 1]];
      region.veil.style.transform = `translateX(${from * width}px) scaleX(${to - from})`;
      region.veil.dataset.light = board.lightOf(region.cell);
      region.caption.style.transform = `translateX(${((from + to) / 2) * width}px) translateX(-50%)`;
      region.caption.style.opacity = (to - from) * width > 120 ? 1 : 0;
      setText(region.caption, `${board.text(region.cell)} ${region.label}`);
    }
    for (const marker of this.markers) {
      const [x, y] = this.toPixels(row.value(marker.x), row.value(marker.y), marker.axis);
      marker.node.style.opacity = Number.isFinite(x + y) ? 1 : 0;
      marker.node.style.transform = `translate(${x}px, ${y}px)`;
      this.followSlider(marker);
    }
    for (const entry of this.legend) setText(entry.node, board.stepped(entry.label));
    this.plane?.paint(row);
    this.drawing?.paint(row);
    this.timeline?.paint(row);
  }

  followSlider({ y, trace }) {
    const { table } = this.board.flagBar;
    const by = table.columns[y]?.by;
    if (!by || !this.plotly || this.isBare || this.drawnSteps[y] === table.steps[by]) return;
    this.drawnSteps[y] = table.steps[by];
    this.plotly.restyle(this.chart, { y: [table.series(y)] }, [trace]);
  }

  destroy() {
    this.observer.disconnect();
    clearTimeout(this.redraw);
    this.plotly?.purge(this.chart);
  }
}
