"""Behind a real nginx, at a path and under a name. Browsers send *.localhost to loopback."""

import contextlib
import os
import re
import shutil
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driver import free_port, serve, wait_for
from tests.paths import ROOT, SAVED

NAME = "lab.localhost"
CONFIG = """daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{ listen 127.0.0.1:{port}; {location} }}
}}"""
DOCUMENTED = re.search("```nginx\n(.*?)```", (ROOT / "docs/dashboard.md").read_text(), re.S)[1]
HOST = "proxy_set_header Host $http_host;"


@pytest.fixture(scope="module")
def named():
    with serve("--allow-host", NAME) as server:
        yield server


@contextlib.contextmanager
def nginx(folder, upstream, location):
    if not (program := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        required = os.environ.get("THRESHOLDLAB_REQUIRE_ALL") == "1"
        (pytest.fail if required else pytest.skip)("nginx is not installed")
    port, location = free_port(), location.replace("http://127.0.0.1:8501", upstream.url)
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, location=location))
    proxy = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
    try:
        proxy.url = f"http://127.0.0.1:{port}/thresholds"
        proxy.log = (folder / "error.log").read_text
        wait_for(proxy)
        proxy.url = proxy.url.replace("127.0.0.1", NAME)
        yield proxy
    finally:
        proxy.kill()
        proxy.wait()


@pytest.mark.parametrize("host", [HOST, ""], ids=["as documented", "with nginx's own Host"])
def test_it_works_at_a_path(visit, named, tmp_path, host):
    with nginx(tmp_path, named, DOCUMENTED.replace(HOST, host)) as proxy:
        visitor = visit("decide", at=proxy)
        visitor.upload(SAVED / "clean.csv")
        visitor.go("Explore")
        visitor.type("Threshold, typed", 0.5)
        visitor.reload()
        visitor.expect_counts((7, 4, 3, 26))
        assert visitor.download("Template CSV").startswith(b"label,score")
    assert {each.laddr.ip for each in psutil.Process(named.pid).net_connections()} == {"127.0.0.1"}


def test_without_the_cookie_work_lasts_for_the_tab_and_its_loss_is_said(visit, named, tmp_path):
    filtered = f'{HOST} proxy_set_header Cookie "_streamlit_xsrf=$cookie__streamlit_xsrf";'
    with nginx(tmp_path, named, DOCUMENTED.replace(HOST, filtered)) as proxy:
        visitor = visit(at=proxy)
        visitor.upload(SAVED / "clean.csv")
        visitor.go("Decide")
        assert sum(visitor.counts()) == 40
        assert sum(visit(at=proxy).counts()) == 10_000
        visitor.reload()
        expect(visitor.main).to_contain_text("This address was for uploaded data")
