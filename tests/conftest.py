import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.needs import missing
from thresholdlab.cli.main import main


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


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    is_there = find_spec("pyspark") and (shutil.which("java") or os.environ.get("JAVA_HOME"))
    if not is_there:
        missing("pyspark and Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[2]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        # On tables this small, the optimising compiler takes more time than it saves.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture
def command(capfd):
    """command(*words) runs `thresholdlab` and gives its status, out, err and, if any, json."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        out, err = capfd.readouterr()
        parsed = json.loads(out, parse_constant=pytest.fail) if out.startswith("{") else None
        return SimpleNamespace(status=status, out=out, err=err, json=parsed)

    return run
