"""Events, which Serve writes as lines of JSON. None holds a word that was said, a key or a person."""

import logging
import traceback

LOGGER = "ray.serve.tenuto"


def log_event(event: str, **fields: object) -> None:
    logging.getLogger(LOGGER).info(event, extra=fields)


def log_failure(event: str, error: BaseException, **fields: object) -> None:
    """With the error's type and place. Its message may quote the input, so that is left out."""
    frames = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    logging.getLogger(LOGGER).error(event, extra={"error": type(error).__name__, "frames": frames, **fields})


def show_events() -> None:
    """Ours, without Serve's own chatter at that level."""
    logging.getLogger(LOGGER).setLevel(logging.INFO)
