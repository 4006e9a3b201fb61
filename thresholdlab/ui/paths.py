"""Where the dashboard's files are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries a copy of app.py, the pages and the samples; a checkout has them at its top.
APP_ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
STATIC = _PACKAGE / "ui" / "static"
BOARD_STATIC = _PACKAGE / "board" / "static"


def page_path(name: str) -> Path:
    """For `st.switch_page` and `st.page_link`, which need it absolute."""
    return APP_ROOT / "pages" / f"{name}.py"
