import threading

import pytest
import uvicorn

from hosted import host
from running import eventually
from tenuto_services.ports import free_port


@pytest.fixture
def api(released):
    """Both models and the console, with MLflow down."""
    return host(released)


@pytest.fixture
def console(api):
    """Its address, on a real socket."""
    server = uvicorn.Server(uvicorn.Config(api.app, port=(port := free_port(0)), log_level="error", lifespan="off"))
    (thread := threading.Thread(target=server.run)).start()
    eventually(lambda: server.started)
    yield f"http://127.0.0.1:{port}/console"
    server.should_exit = True
    thread.join()
