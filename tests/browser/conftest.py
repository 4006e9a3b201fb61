import pytest

from tests.browser.driver import Visit, chromium, serve


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def server():
    with serve() as running:
        yield running


@pytest.fixture(scope="session")
def spare_tabs():
    """Those that visitors have left. A new one takes three times as long to show the dashboard."""
    return []


@pytest.fixture
def visit(browser, server, spare_tabs):
    """visit(path) opens the dashboard as a new visitor. With options, it is in a new context too.

    Every test also proves that no script failed and that no other host was asked for anything.
    """
    visits, logged = [], len(server.log())

    def open_page(path="", *, at=server, width=1440, height=900, **options):
        if options or not spare_tabs:
            visitor = Visit(browser, f"{at.url}/{path}", width=width, height=height, **options)
        else:
            visitor = spare_tabs.pop()
            visitor.requests, visitor.errors = [], []
            visitor.page.set_viewport_size({"width": width, "height": height})
            visitor.goto(f"{at.url}/{path}")
        visits.append((at.url, visitor, options))
        return visitor

    yield open_page
    blank = f"{server.url}/_stcore/health"  # On the same site, so the tab keeps its process.
    for _, each, options in reversed(visits):
        if options:
            each.context.close()
        else:
            each.leave_for(blank)
            spare_tabs.append(each)
    for url, each, _ in visits:
        assert not each.errors
        ours = url, blank, "data:", "blob:"
        assert not [asked for asked in each.requests if not asked.startswith(ours)]
    assert "Traceback" not in (log := server.log()[logged:]), log
