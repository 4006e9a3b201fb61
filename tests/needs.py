"""What tests need from outside Python."""

import os

import pytest

# Spark's own warnings: on the version of pandas, and on the sockets it leaves to be collected.
SPARKS = pytest.mark.filterwarnings(
    "ignore::FutureWarning:pyspark", "ignore:unclosed:ResourceWarning"
)


def missing(what):
    (pytest.fail if os.environ.get("THRESHOLDLAB_REQUIRE_ALL") else pytest.skip)(f"needs {what}")
