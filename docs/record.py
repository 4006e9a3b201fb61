"""Take the pictures in the README and tutorial from the running app: `python docs/record.py`."""

from __future__ import annotations

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent))

from tests.browser.driver import Visit, chromium, serve  # noqa: E402

FRAMES, WIDTH = 36, 880
MARGIN = 10


def capture(visit: Visit, selector: str | None = None) -> Image.Image:
    """The window, or one element with a margin around it."""
    picture = Image.open(io.BytesIO(visit.page.screenshot())).convert("RGB")
    if selector is None:
        return picture
    box = visit.page.locator(selector).bounding_box()
    assert box, f"{selector} is not on the page"
    right, bottom = box["x"] + box["width"], box["y"] + box["height"]
    return picture.crop((box["x"] - MARGIN, box["y"] - MARGIN, right + MARGIN, bottom + MARGIN))


def save(visit: Visit, name: str, selector: str | None = None) -> None:
    """A palette makes the file a third of the size."""
    visit.page.mouse.move(0, 0)
    visit.page.evaluate("document.activeElement.blur()")
    visit.settle()
    picture = capture(visit, selector).quantize(256, Image.Quantize.FASTOCTREE)
    picture.save(DOCS / f"{name}.png", optimize=True)


def dragging(visit: Visit) -> None:
    visit.hold()
    frames = []
    for share in 0.6 + 0.2 * np.sin(np.linspace(0, 2 * np.pi, FRAMES, endpoint=False)):
        visit.drag_to(share)
        frame = capture(visit, ".tl-board")
        frames.append(frame.resize((WIDTH, frame.height * WIDTH // frame.width), Image.LANCZOS))
    visit.release()
    palette = frames[0].quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(DOCS / "board.gif", save_all=True, append_images=rest, duration=110, loop=0)


def tutorial(visit: Visit) -> None:
    """The steps of tutorial.md, in order."""
    save(visit, "explore")
    visit.go("Decide")
    visit.select("Optimise", "Precision")
    visit.click("Add a constraint")
    visit.type("Constraint 1 bound", "80%")
    save(visit, "decide")
    visit.click("Guaranteed")
    save(visit, "guaranteed", ".st-key-answer")
    visit.go("Compare")
    visit.click("Segments")
    visit.select("Chart", "Recall")
    save(visit, "segments")
    visit.click("Over time")
    visit.select("Period", "Month")
    save(visit, "periods")
    visit.go("Export")
    save(visit, "export")


def main() -> None:
    with serve() as server, chromium() as browser:
        for scene in (tutorial, dragging):
            visit = Visit(browser, server.url)
            scene(visit)
            visit.context.close()


if __name__ == "__main__":
    main()
