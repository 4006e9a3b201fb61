// A chart outside the board. Streamlit's own would load a second Plotly, and saves only one format.
import { element } from "./dom.js";
import { plotlyReady } from "./plotly.js";

export function showChart({ data, parentElement }) {
  const node = parentElement.querySelector(".tl-figure") ?? parentElement.appendChild(element("div", "tl-figure"));
  if (node.source === data.figure) return node.cleanUp;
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
  return (node.cleanUp = () => node.observer.disconnect());
}
