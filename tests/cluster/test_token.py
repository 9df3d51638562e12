"""An MLflow server behind a real nginx, which asks for a token over a certificate of its own."""

import os
import subprocess

import pytest

from planted import configure
from running import tenuto
from servers import Server, program
from tenuto_services.ports import free_port

NGINX = """daemon off; master_process off; user root; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate own.crt; ssl_certificate_key own.key;
    if ($http_authorization != "Bearer right") {{ return 401; }}
    location / {{ proxy_pass {mlflow}; }}
  }}
}}"""


@pytest.fixture
def front(mlflow, tmp_path):
    certificate = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "own.key", "-out", "own.crt"]
    certificate += ["-subj", "/CN=mlflow", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(certificate, cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=(port := free_port(0)), mlflow=mlflow.url))
    with Server(
        tmp_path, [program("nginx"), "-p", tmp_path, "-c", "nginx.conf"], ready=(tmp_path / "nginx.pid").exists
    ):
        yield f"https://127.0.0.1:{port}"


def test_mlflows_own_variables_give_the_token_and_the_certificate(front, workspace, tmp_path):
    root = configure(workspace, name="behind-nginx").root
    right = os.environ | {"MLFLOW_TRACKING_URI": front, "MLFLOW_TRACKING_TOKEN": "right"}
    right["MLFLOW_TRACKING_SERVER_CERT_PATH"] = str(tmp_path / "own.crt")
    assert tenuto("-C", root, "models", env=right) == []
    for wrong, cause in ({"MLFLOW_TRACKING_TOKEN": "wrong"}, "401"), ({"MLFLOW_TRACKING_SERVER_CERT_PATH": ""}, "SSL"):
        assert cause in tenuto("-C", root, "models", env=right | wrong, code=1)
