"""Every visitor's workspace, in memory, for a stated time and within a stated size."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from thresholdlab.core.errors import InputError
from thresholdlab.ui.workspace.source import Source
from thresholdlab.ui.workspace.state import Workspace

MOST_WORKSPACES = 1000


@dataclass(eq=False)
class _Entry:
    workspace: Workspace
    seen: float
    tabs: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Store:
    """Workspaces by the secret of their browser. One with an open tab is never let go."""

    is_open: Callable[[str], bool]
    """Whether the tab with this id is connected."""
    minutes: float = 60
    gigabytes: float = 4
    clock: Callable[[], float] = time.monotonic
    _entries: dict[str, _Entry] = field(default_factory=dict)
    _farewells: dict[str, str] = field(default_factory=dict)
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def get(self, key: str, tab: str, make: Callable[[], Workspace]) -> Workspace:
        """This browser's workspace. One that replaces a lost one says so in its `news`."""
        made = None if key in self else make()  # outside the lock, as it may read a large file
        with self._lock:
            if key not in self:
                self.expire()
                for idle in self._idle()[: max(0, len(self._entries) + 1 - MOST_WORKSPACES)]:
                    self._drop(idle, "to make room for other visitors")
                workspace = made or make()
                workspace.admit = partial(self._admit, key)
                workspace.news = self._farewells.pop(key, workspace.news)
                self._entries[key] = _Entry(workspace, self.clock())
            entry = self._entries[key]
            entry.seen = self.clock()
            entry.tabs.add(tab)
            return entry.workspace

    def expire(self) -> bool:
        """Let go of the workspaces that have had no open tab for too long. Tells if any went."""
        with self._lock:
            now, before = self.clock(), len(self._entries)
            for key, entry in list(self._entries.items()):
                if entry.tabs:
                    entry.seen, entry.tabs = now, set(filter(self.is_open, entry.tabs))
                elif now - entry.seen > 60 * self.minutes:
                    self._drop(key, f"after {self.minutes:g} minutes away")
            return len(self._entries) < before

    def _admit(self, key: str, source: Source) -> None:
        """Make room, if it can be made: first from those longest away, then from Undo."""
        with self._lock:
            self.expire()
            idle = [each for each in self._idle() if each != key]
            history = self._entries[key].workspace.past if key in self else []
            whole = list(history)
            while history and not self._fits(source, without=idle):
                del history[0]
            if not self._fits(source, without=idle):
                history[:] = whole
                raise InputError(
                    f"There is no room for {source.name}. This server holds at most "
                    f"{self.gigabytes:g} GB for all its visitors."
                )
            for each in idle:
                if self._entries[each].workspace.held() and not self._fits(source, without=[]):
                    self._drop(each, "to make room for other visitors")

    def _fits(self, source: Source, *, without: list[str]) -> bool:
        held = source.held()
        for key in self._entries.keys() - without:
            held |= self._entries[key].workspace.held()
        return not source.held() or sum(held.values()) <= self.gigabytes * 1e9

    def _idle(self) -> list[str]:
        """Those with no open tab, the longest away first."""
        idle = (key for key, entry in self._entries.items() if not entry.tabs)
        return sorted(idle, key=lambda key: self._entries[key].seen)

    def _drop(self, key: str, reason: str) -> None:
        source = self._entries.pop(key).workspace.source
        advice = " Upload it again to carry on." if source.is_own else ""
        self._farewells[key] = f"Your work on {source.name} expired {reason}.{advice}"
        if len(self._farewells) > 10 * MOST_WORKSPACES:
            del self._farewells[next(iter(self._farewells))]
