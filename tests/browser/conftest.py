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


@pytest.fixture
def visit(browser, server):
    """visit(path) opens the dashboard as a new visitor.

    Every test also proves that no script failed and that no other host was asked for anything.
    """
    visits, logged = [], len(server.log())

    def open_page(path="", *, at=server, **options):
        visits.append((at.url, Visit(browser, f"{at.url}/{path}", **options)))
        return visits[-1][1]

    yield open_page
    for _, each in visits:
        each.context.close()
    for url, each in visits:
        assert not each.errors
        assert not [
            asked for asked in each.requests if not asked.startswith((url, "data:", "blob:"))
        ]
    assert "Traceback" not in (log := server.log()[logged:]), log
