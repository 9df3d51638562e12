import inspect

import httpx
import pytest

import tenuto
from tenuto import ApiError, Client

STARTING = "Path '/readyz' not found. Ping http://.../-/routes for available routes."


def answering(*responses):
    client, left = Client("http://127.0.0.1:1", "key", patience=5), iter(responses)
    client._http = httpx.Client(base_url="http://127.0.0.1:1", transport=httpx.MockTransport(lambda _: next(left)))
    return client


def test_it_waits_for_a_proxy_that_has_no_routes_yet_but_not_for_any_other_404():
    assert answering(httpx.Response(404, text=STARTING), httpx.Response(200, json={"status": "ready"})).ready()
    with pytest.raises(ApiError, match="404"):
        answering(httpx.Response(404, text="no such page")).ready()


@pytest.mark.parametrize("function", [tenuto.load, tenuto.read_interview, tenuto.biomarkers, tenuto.voice_frames])
def test_a_public_function_has_a_signature_though_its_types_are_imported_late(function):
    assert inspect.signature(function).return_annotation is not inspect.Signature.empty
