import json
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of public data with published results, which is not part of the repository."""
    folder = os.environ.get("THRESHOLDLAB_REFERENCE")
    if not folder:
        pytest.skip("THRESHOLDLAB_REFERENCE is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def published(reference):
    """published(file, metric) lists that file's published values: params, expected, abs_tol."""
    files = json.loads((reference / "expected.json").read_text())

    def entries(file, metric):
        found = [entry for entry in files[file]["expected"] if entry["metric"] == metric]
        assert found, f"nothing is published for {metric} in {file}"
        return found

    return entries
