"""Output that has nowhere to go."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.paths import SAVED

FULL = Path("/dev/full")


def summarize(stdout, *words):
    line = [sys.executable, "-m", "thresholdlab", "summarize", SAVED / "clean.csv", *words]
    return subprocess.run(line, stdout=stdout, stderr=subprocess.PIPE, text=True)


@pytest.mark.skipif(not FULL.exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["-", FULL])
def test_a_full_disk_is_a_message(name):
    with FULL.open("wb") as full:
        result = summarize(full, "-o", name)
    assert result.returncode == 2
    assert result.stderr.endswith("No space left on device.\n")


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    result = summarize(writer)
    os.close(writer)
    assert result.returncode == 0
    assert all(line.startswith("note:") for line in result.stderr.splitlines())
