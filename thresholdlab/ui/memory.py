"""Results kept for one visitor.

Streamlit's own caches are shared by all visitors and hash large arguments from a sample, so they
can leak and go stale. These live in the visitor's session and compare whole keys; curves and
scores compare by identity.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextvars import copy_context
from typing import Any, Generic, TypeVar

import streamlit as st

from thresholdlab.board.messages import Keep, keeper
from thresholdlab.core.uncertainty.bootstrap import Progress

Result = TypeVar("Result")

_PATIENCE_SECONDS = 0.08
_HEAD_START_SECONDS = 0.25
_POLL_SECONDS = 0.4


def remember(name: str, key: Any, compute: Callable[[], Result]) -> Result:
    """`compute()`, run again only when `key` changes. Each name holds one result."""
    kept = st.session_state.setdefault("remembered", {})
    if name not in kept or kept[name][0] != key:
        _drop(kept.pop(name, None))
        kept[name] = key, compute()
    return kept[name][1]


def detached() -> Keep:
    """A cache that starts from what is remembered now, for work outside the tab's own runs."""
    kept = st.session_state.get("remembered", {})
    return keeper({name: kept[name] for name in ("division", "parts", "priced") if name in kept})


def forget() -> None:
    """Let go of everything, and so of the data that it came from."""
    for entry in st.session_state.pop("remembered", {}).values():
        _drop(entry)


def in_background(
    name: str, key: Any, compute: Callable[[Progress], Result], *, label: str, is_slow: bool = False
) -> Result | None:
    """Like `remember`, for long work: until it ends this shows its progress and returns None.

    The page stays live meanwhile. `compute` runs in a thread, so it must not call Streamlit.
    Work that `is_slow` for sure is not waited for, and lets the page be drawn first.
    """
    job = remember(name, key, lambda: _Job(compute, is_slow))
    if job.future.done():
        return job.future.result()

    @st.fragment(run_every=_POLL_SECONDS)
    def show_progress() -> None:
        if job.future.done():
            st.rerun()
        st.progress(min(1.0, job.share), label)

    with st.container(key=f"progress-{name}"):
        show_progress()
    return None


class _Job(Generic[Result]):
    def __init__(self, compute: Callable[[Progress], Result], is_slow: bool) -> None:
        self.future: Future[Result] = Future()
        self.share = 0.0
        self.is_wanted = True
        thread = threading.Timer(
            _HEAD_START_SECONDS * is_slow, copy_context().run, [self._run, compute]
        )
        thread.daemon = True
        thread.start()
        wait([self.future], 0 if is_slow else _PATIENCE_SECONDS)

    def _run(self, compute: Callable[[Progress], Result]) -> None:
        try:
            self._report(0)
            self.future.set_result(compute(self._report))
        except Exception as error:
            self.future.set_exception(error)

    def _report(self, share: float) -> None:
        if not self.is_wanted:
            raise CancelledError
        self.share = share


def _drop(entry: tuple[Any, Any] | None) -> None:
    if entry and isinstance(entry[1], _Job):
        entry[1].is_wanted = False
