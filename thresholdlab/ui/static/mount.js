// The board and the charts as Streamlit components.
import { Board } from "../board/board.js";
import { element } from "../board/dom.js";
import { JointBoard } from "../board/parts.js";
import { PriorsBoard } from "../board/priors.js";
import { Live } from "./live.js";
import { boards, bringIntoView } from "./page.js";

export { deliver, watchPage } from "./page.js";

const KINDS = { priors: PriorsBoard, joint: JointBoard };

// The one copy of Plotly, served from its Python package.
const plotlyReady = new Promise((resolve, reject) => {
  const script = element("script", "", { src: new URL("../plotly.min.js", import.meta.url) });
  script.onload = () => resolve(window.Plotly);
  script.onerror = reject;
  document.head.append(script);
});

function boardFor(key) {
  if (!boards.has(key)) boards.set(key, new (KINDS[key] ?? Board)({ plotly: plotlyReady }));
  return boards.get(key);
}

export function showScene({ data, parentElement, setTriggerValue }) {
  const board = boardFor(data.key);
  board.report = (change) => setTriggerValue("change", change);
  // The container arrives before its table, and would then be scrolled to only as far as its title.
  board.showRows = () => bringIntoView(".st-key-cell-rows:has(.tl-table)");
  board.attach(parentElement);
  board.showScene(data);
}

export function showCursor({ data }) {
  const board = boardFor(data.key);
  board.showCursor(data);
  if (data.live) (board.live ??= new Live(board)).show(data.live);
}

export function showParts({ data, parentElement }) {
  boardFor(data.key).parts.show(parentElement, data);
}

// A chart outside the board. Streamlit's own would load a second Plotly, and saves only one format.
export function showChart({ data, parentElement }) {
  const node = parentElement.querySelector(".tl-figure") ?? parentElement.appendChild(element("div", "tl-figure"));
  if (node.source === data.figure) return;
  node.source = data.figure;
  const figure = JSON.parse(data.figure);
  node.style.height = `${figure.layout.height}px`;
  node.role = "figure";
  node.ariaLabel = data.title;
  node.dataset.drawn = false;

  node.observer?.disconnect();
  node.observer = new ResizeObserver(async () => {
    const plotly = await plotlyReady;
    if (!node.clientWidth) return;
    const saveAs = (format, icon) => ({
      name: `Save as ${format.toUpperCase()}`,
      icon: plotly.Icons[icon],
      click: () => plotly.downloadImage(node, { format, filename: data.name, scale: 2 }),
    });
    const modeBarButtons = [[saveAs("png", "camera"), saveAs("svg", "disk"), "resetScale2d"]];
    const layout = { ...structuredClone(figure.layout), width: node.clientWidth };
    await plotly.react(node, figure.data, layout, { displaylogo: false, modeBarButtons });
    node.dataset.drawn = true;
  });
  node.observer.observe(node);
}
