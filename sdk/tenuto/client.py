"""The HTTP API, from Python."""

import json
import time
import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from ssl import SSLContext
from typing import Any, Literal, Self, TypedDict, Unpack, cast
from urllib.parse import quote

import httpx
import numpy as np

from tenuto_core.answers import Abstained, LiveAnswers, Readiness, RecordingJob, Risk, Severity
from tenuto_core.errors import InputError, TenutoError
from tenuto_core.interview import Acoustics, Interview, Utterance

Spoken = Iterable[str | Utterance | Mapping[str, Any]]
Voice = Acoustics | Mapping[str, Any]
PASSING = (408, 429, 500, 502, 503, 504)  # Serve's proxy gives a 500 when the API's replica dies
POLL_SECONDS = 1


class About(TypedDict, total=False):
    """What may be said about any interview."""

    person: str
    participant: str
    interviewers: Collection[str]
    interviewed_at: date | str
    attributes: Mapping[str, str | float | bool]
    monitored: bool
    trajectory: bool
    retain: bool


class ApiError(TenutoError):
    """A refusal. `status` is None if the server was not reached."""

    def __init__(self, status: int | None, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}" if self.status else self.detail


class Client:
    """A request that meets a passing fault is sent again for up to `patience` seconds, and is recorded once."""

    def __init__(self, url: str, key: str, *, patience: float = 60, verify: SSLContext | bool = True) -> None:
        if not (key := key.strip()).isascii() or not key.isprintable() or not key:
            raise InputError("key: give one from `tenuto keys create`")
        if not url.startswith(("http://", "https://")):
            raise InputError("url: it begins with http:// or https://")
        self._patience, timeout = patience, httpx.Timeout(600, connect=10)
        direct = dict.fromkeys(f"all://{host}" for host in ("127.0.0.1", "localhost", "[::1]"))  # past any proxy
        headers = {"Authorization": f"Bearer {key}"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, verify=verify, mounts=direct)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def severity(self, interview: Interview | Spoken, **about: Unpack[About]) -> Severity | Abstained:
        """Of an interview from `read_interview`, or of utterances: each a text, or with its `speaker` too."""
        if isinstance(interview, str | Path):
            raise InputError("give a list of utterances, or for a file, `tenuto.read_interview(path)`")
        said = interview.utterances if isinstance(interview, Interview) else interview
        answer = self._send("POST", "/v1/severity", {"utterances": _utterances(said), **_fields(about)})
        return cast("Severity | Abstained", answer)

    def risk(self, interview: Interview | Voice, **about: Unpack[About]) -> Risk | Abstained:
        """Of an interview from `read_interview`, or of its `channels` and `rows`."""
        if (voice := interview.acoustics if isinstance(interview, Interview) else interview) is None:
            raise InputError("the interview has no acoustics")
        answer = self._send("POST", "/v1/risk", {"acoustics": _acoustics(voice), **_fields(about)})
        return cast("Risk | Abstained", answer)

    def label(
        self,
        prediction_id: str | None = None,
        *,
        score: int | None = None,
        label: int | None = None,
        person: str | None = None,
        measured_at: date | str | None = None,
    ) -> None:
        whose = {"prediction_id": prediction_id, "person": person, "measured_at": measured_at}
        self._send("POST", "/v1/labels", {"score": score, "label": label, **whose})

    def live(self, **about: Unpack[About]) -> Live:
        started = self._send("POST", "/v1/live", _fields(about))
        return Live(self, started["id"], started["models"])

    def recording(
        self,
        *audio: str | Path,
        turns: str | Path | None = None,
        channel: Literal["left", "right"] | None = None,
        single_speaker: bool = False,
        diarize: bool = False,
        **about: Unpack[About],
    ) -> RecordingJob:
        """Upload one sound file, or one for each speaker. `job` gives the answers."""
        given = _fields(about) | {"channel": channel or "", "single_speaker": single_speaker, "diarize": diarize}
        fields = json.loads(json.dumps(given, default=_plain))
        fields["attributes"] = json.dumps(fields.get("attributes", {}))
        paths = [("audio", path) for path in audio] + ([("turns", turns)] if turns else [])
        with ExitStack() as opened:
            files = [(field, opened.enter_context(Path(path).expanduser().open("rb"))) for field, path in paths]
            return cast("RecordingJob", self._send("POST", "/v1/recordings", data=fields, files=files))

    def job(self, job_id: str, wait: float = 0) -> RecordingJob:
        """A recording's state, as soon as it is `done` or `failed`, or else after `wait` seconds."""
        deadline, path = time.monotonic() + wait, f"/v1/recordings/{quote(job_id, safe='')}"
        while (job := self._send("GET", path))["state"] not in ("done", "failed") and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        return cast("RecordingJob", job)

    def ready(self) -> Readiness:
        """Waits for it, like any other call."""
        return cast("Readiness", self._send("GET", "/readyz"))

    def _send(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        deadline, headers = time.monotonic() + self._patience, {"Idempotency-Key": str(uuid.uuid4())}
        if body is not None:
            options["content"], headers["Content-Type"] = json.dumps(body, default=_plain), "application/json"
        while True:
            try:
                response = self._http.request(method, path, headers=headers, **options)
            except httpx.TransportError as cause:
                error, pause = ApiError(None, f"cannot reach {self._http.base_url}: {cause}"), POLL_SECONDS
            else:
                if response.is_success:
                    return response.json()
                error, asked = _refusal(response), response.headers.get("Retry-After", "")
                pause = int(asked) if asked.isdecimal() else POLL_SECONDS
            if error.status not in (None, *PASSING) or time.monotonic() + pause > deadline:
                raise error
            time.sleep(pause)


@dataclass(frozen=True)
class Live:
    """An interview in progress. As a context manager, it is ended on the way out."""

    client: Client
    id: str
    models: dict[str, int | None]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def send(self, utterances: Spoken = (), acoustics: Voice | None = None) -> LiveAnswers:
        """Only what is new. The answers are for the whole interview so far."""
        body = {"utterances": _utterances(utterances), "acoustics": acoustics and _acoustics(acoustics)}
        return cast("LiveAnswers", self.client._send("POST", f"/v1/live/{self.id}/utterances", body))

    def end(self) -> None:
        try:
            self.client._send("DELETE", f"/v1/live/{self.id}")
        except ApiError as error:
            if error.status != httpx.codes.NOT_FOUND:  # it has ended already
                raise


def _utterances(said: Spoken) -> list[Mapping[str, Any]]:
    listed = [said] if isinstance(said, str | Utterance | Mapping) else said
    return [{"text": u} if isinstance(u, str) else vars(u) if isinstance(u, Utterance) else u for u in listed]


def _acoustics(voice: Voice) -> dict[str, Any]:
    """JSON has no NaN."""
    given = dict(vars(voice) if isinstance(voice, Acoustics) else voice)
    with suppress(KeyError, TypeError, ValueError):  # the server names the fault
        rows = np.asarray(given["rows"], float)
        given["rows"] = np.where(np.isfinite(rows), rows, np.array(None)).tolist()
    return given


def _fields(about: About) -> dict[str, Any]:
    others = about.get("interviewers") or ()
    return {**about, "interviewers": [others] if isinstance(others, str) else list(others)}


def _plain(value: Any) -> Any:
    """Dates, and the scalars and arrays of NumPy and pandas."""
    return value.isoformat() if isinstance(value, date) else value.tolist()


def _refusal(response: httpx.Response) -> ApiError:
    """A proxy's refusal is no problem document."""
    if response.status_code == 404 and "/-/routes" in response.text:  # Serve's, before it has heard of the API
        return ApiError(503, "the API is starting")
    is_problem = response.headers.get("Content-Type") == "application/problem+json"
    return ApiError(response.status_code, response.json()["detail"] if is_problem else response.reason_phrase)
