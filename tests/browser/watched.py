"""The dashboard, with one more address: /work gives every field of the visitor's work as text."""

from starlette.responses import JSONResponse
from starlette.routing import Route

from thresholdlab.cli.main import main
from thresholdlab.ui import server
from thresholdlab.ui.workspace.current import COOKIE, STORE


def work(request):
    found = STORE.get(request.cookies[COOKIE], "the test", None).work
    source, choice = found.source, found.choice
    fields = {name: getattr(source, name) for name in ("name", "reading", "recalibration")}
    fields |= vars(source.roles) | vars(choice) | vars(choice.plan) | vars(found)
    for whole in ("source", "choice", "plan"):
        del fields[whole]
    return JSONResponse({name: repr(value) for name, value in fields.items()})


if __name__ == "__main__":
    routes = server.routes
    server.routes = lambda: [*routes(), Route("/work", work)]
    main()
