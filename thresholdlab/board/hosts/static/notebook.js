// The board as an anywidget. Its other half is notebook.py.
import { Board } from "../../static/board.js";
import { element } from "../../static/dom.js";

export default (plotly) => ({
  render({ model, el }) {
    const report = (change) => {
      model.set("_change", change);
      model.save_changes();
    };
    const board = new Board({ plotly, report });
    const showScene = () => board.showScene(model.get("_scene"));
    const showCursor = () => board.showCursor(model.get("_cursor"));
    // JupyterLab would otherwise take the arrow keys to move between cells.
    const frame = el.appendChild(element("div", "tl-host", { "data-lm-suppress-shortcuts": true }));
    board.attach(frame);
    frame.append(element("p", "tl-remark", {}, model.get("_remarks")));
    showScene();
    showCursor();
    model.on("change:_scene", showScene);
    model.on("change:_cursor", showCursor);
    return () => board.panels.forEach((panel) => panel.destroy());
  },
});
