// The one copy of Plotly, served from its Python package, that the board and every chart use.
import { element } from "./dom.js";

export const plotlyReady = new Promise((resolve, reject) => {
  const script = element("script", "", { src: new URL("../plotly.min.js", import.meta.url) });
  script.onload = () => resolve(window.Plotly);
  script.onerror = reject;
  document.head.append(script);
});
