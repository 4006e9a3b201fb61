"""Record the README's pictures from the running app: `python docs/record.py`."""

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


def main() -> None:
    with serve() as server, chromium() as browser:
        visit = Visit(browser, server.url)
        area = visit.page.locator(".tl-board").bounding_box()
        assert area
        clip = {name: area[name] + (-10 if name in "xy" else 20) for name in area}
        visit.hold()
        frames = []
        for share in 0.6 + 0.2 * np.sin(np.linspace(0, 2 * np.pi, FRAMES, endpoint=False)):
            visit.drag_to(share)
            frame = Image.open(io.BytesIO(visit.page.screenshot(clip=clip))).convert("RGB")
            frames.append(frame.resize((WIDTH, frame.height * WIDTH // frame.width), Image.LANCZOS))
        visit.release()
        palette = frames[0].quantize(128, Image.Quantize.FASTOCTREE)
        first, *rest = (
            frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
        )
        first.save(DOCS / "board.gif", save_all=True, append_images=rest, duration=110, loop=0)

        visit = Visit(browser, f"{server.url}/decide")
        visit.click("Add a constraint")
        visit.type("Constraint 1 bound", "80%")
        visit.page.screenshot(path=DOCS / "decide.png")


if __name__ == "__main__":
    main()
