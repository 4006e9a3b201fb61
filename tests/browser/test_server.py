"""The dashboard as it is installed and served."""

import http.client
import os
import subprocess
import sys
import sysconfig
from contextlib import closing

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driver import PAGES, serve, wait_until
from tests.paths import ROOT, SAVED


def answer_to(server, headers, path="/"):
    with closing(http.client.HTTPConnection(server.url.removeprefix("http://"))) as connection:
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            return response


def status_for(server, host, path="/"):
    return answer_to(server, {"Host": host}, path).status


def test_a_browser_that_has_the_page_cached_still_gets_its_cookie(server):
    tag = answer_to(server, {}).headers["etag"]
    answer = answer_to(server, {"Accept": "text/html", "If-None-Match": tag})
    assert answer.status == 304 and "thresholdlab=" in answer.headers["set-cookie"]


def test_by_default_it_is_for_this_machine_only(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert status_for(server, "localhost") == 200
    assert status_for(server, "classroom.example") == 400


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_host_opens_it_under_other_names():
    with serve("--host", "127.0.0.2", host="127.0.0.2") as opened:
        assert status_for(opened, "classroom.example") == 200


def test_allow_host_adds_a_name_and_no_others():
    with serve("--allow-host", "https://Lab.example/tools") as named:
        names = ("lab.example", "localhost", "classroom.example")
        assert [status_for(named, name) for name in names] == [200, 200, 400]
        # A load balancer asks by address.
        assert [status_for(named, "127.0.0.2", path) for path in ("/_stcore/health", "/")] == [
            200,
            400,
        ]


def test_streamlit_run_works_too(visit):
    with serve(command=[sys.executable, "-m", "streamlit", "run", "app.py"], cwd=ROOT) as plain:
        assert sum(visit("decide", at=plain).counts()) == 10_000
        assert status_for(plain, "classroom.example") == 400


def test_a_file_that_changes_is_read_again(visit, tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("label,score\n1,0.9\n0,0.1\n")
    with serve(path) as opened:
        visitor = visit(at=opened)
        visitor.expect_counts((1, 0, 0, 1))
        path.write_text("label,score\n1,0.9\n0,0.8\n")
        assert visit(at=opened).counts() == (1, 1, 0, 0)
        visitor.reload()
        visitor.expect_counts((1, 1, 0, 0))
        path.unlink()
        expect(visit(at=opened).main).to_contain_text("scores.csv")


def test_memory_is_released_after_a_visitor_leaves(visit, tmp_path):
    path = tmp_path / "large.csv"
    path.write_bytes(b"label,score\n" + b"1,0.912345678\n0,0.112345678\n" * 5_000_000)
    with serve("--keep", 0.01) as opened:
        page, process = visit(at=opened), psutil.Process(opened.pid)
        before = process.memory_info().rss
        page.upload(path)
        page.expect_counts((5_000_000, 0, 0, 5_000_000))
        held = process.memory_info().rss - before
        page.page.goto("about:blank")
        wait_until(lambda: process.memory_info().rss - before < held / 4)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout(visit, tmp_path, origin):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    requirement = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
        [requirement] = tmp_path.glob("*.whl")
    elif not (ROOT / ".git").exists():
        pytest.skip("this copy is no git repository")
    target = tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--target", target, requirement], check=True)

    # -S leaves out the link to the checkout, so only the dependencies come from this environment.
    command = [sys.executable, "-S", target / "bin" / "thresholdlab"]
    env = {"PYTHONPATH": f"{target}{os.pathsep}{sysconfig.get_path('purelib')}"}
    words, auc = [SAVED / "clean.csv"], "0.857"
    if reference := os.environ.get("THRESHOLDLAB_REFERENCE"):
        roles = ["--label", "outcome", "--score", "s100b", "--positive", "Poor"]
        words, auc = [f"{reference}/asah.csv", *roles], "0.731"
    with serve(*words, command=command, cwd=tmp_path, env=env) as installed:
        page = visit(at=installed)
        expect(page.main).to_contain_text(f"AUC {auc}")
        for title in PAGES[::-1]:
            page.go(title)
        assert page.download("Template CSV")
        assert status_for(installed, "classroom.example") == 400
