# From the checkout's root: docker build --file infra/Dockerfile --target tenuto --tag tenuto:0.1.0 .
FROM python:3.14-slim-bookworm AS tenuto

RUN apt-get update \
    && apt-get install -y --no-install-recommends curl git \
    && rm -rf /var/lib/apt/lists/*

# No virtual environment: KubeRay may start Ray in a login shell, which resets PATH.
# The dependencies have a layer of their own, which a change to the code leaves alone.
RUN --mount=source=pyproject.toml,target=/source/pyproject.toml \
    --mount=source=constraints.txt,target=/source/constraints.txt \
    python -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
        < /source/pyproject.toml > /tmp/requirements.txt \
    && pip install --no-cache-dir --constraint /source/constraints.txt --requirement /tmp/requirements.txt \
    && rm /tmp/requirements.txt
RUN --mount=target=/source pip install --no-cache-dir --no-deps /source

# Unless it finds ray_bootstrap_config.yaml, Ray's head asks three clouds' metadata services where it is running.
RUN useradd --create-home --uid 10001 --user-group tenuto \
    && install -d -o tenuto -g tenuto -m 700 /cache /settings /workspace \
    && echo '{}' > /home/tenuto/ray_bootstrap_config.yaml

# Only /cache, /tmp and the working folder are written to.
ENV HOME=/home/tenuto \
    XDG_CACHE_HOME=/cache \
    XDG_CONFIG_HOME=/cache/config \
    DVC_SITE_CACHE_DIR=/cache/dvc \
    HF_HOME=/cache/huggingface \
    NUMBA_CACHE_DIR=/cache/numba \
    PYTHONUNBUFFERED=1

# Tenuto sets these for itself, but `ray`, `mlflow` and `dvc` also run here on their own.
ENV DVC_NO_ANALYTICS=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    ORT_DISABLE_TELEMETRY=1 \
    PYANNOTE_METRICS_ENABLED=0 \
    RAY_USAGE_STATS_ENABLED=0

USER 10001:10001
WORKDIR /workspace
CMD ["tenuto", "--help"]


FROM tenuto AS transcriber

# WhisperX's environment goes in the user's cache, so that moves out from under the volume at /cache.
# uv fetches the older Python that it needs, into the user's home.
ENV XDG_CACHE_HOME=/home/tenuto/.cache
RUN python -c 'from tenuto_features.speech import environment; environment.install()'
CMD ["tenuto", "service", "transcriber", "--host", "0.0.0.0"]
