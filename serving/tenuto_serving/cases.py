"""Reviewing answers, apart from any transport: `/v1/cases` and the console both come here."""

from contextlib import suppress
from typing import Annotated, Self

from pydantic import Field, model_validator
from sqlalchemy import Connection
from starlette.exceptions import HTTPException

from tenuto_core.interview import Interview
from tenuto_core.ledger import cases
from tenuto_core.ledger.cases import Answer, Reason, Verdict
from tenuto_core.ledger.labels import Label, add_label
from tenuto_core.ledger.outcomes import outcomes
from tenuto_core.ledger.replies import Json
from tenuto_core.ledger.tables import predictions
from tenuto_core.scale import Scale
from tenuto_core.times import iso
from tenuto_serving.backend import Backend
from tenuto_serving.bodies import Body, Score
from tenuto_serving.job_files import read_heard

NEWEST = 2**53


class Selection(Body):
    open: bool = True
    reason: Reason | None = None
    before: Annotated[int, Field(ge=0, le=NEWEST)] = NEWEST  # the `next` of the page before
    limit: Annotated[int, Field(ge=1, le=500)] = 50


class ReviewBody(Body):
    verdict: Verdict
    positive: bool | None = None  # the reviewer's own judgement
    score: Score | None = None  # the questionnaire's
    note: Annotated[str, Field(max_length=1000)] = ""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for verdict, field in ("override", "positive"), ("score", "score"):
            if (self.verdict == verdict) != (getattr(self, field) is not None):
                raise ValueError(f"give `{field}` with the verdict `{verdict}`, and with no other")
        return self


def queue(backend: Backend, selection: Selection) -> Json:
    """It holds no answer, since a view of one must be logged."""
    with backend.ledger.connect() as connection:
        found = cases.list_cases(connection, selection.open, selection.reason, selection.before, selection.limit + 1)
        page, waiting = found[: selection.limit], cases.count_open(connection)
    return {"waiting": waiting, "cases": list(map(_summary, page)), "next": page[-1].number if found != page else None}


def view(backend: Backend, prediction_id: str, by: str) -> Json:
    """Nothing is given until its view is logged."""
    with backend.ledger.begin() as connection:
        answers = _with_companion(connection, prediction_id)
        each = [_answer(backend, answer) | {"outcome": _outcome(connection, answer)} for answer in answers]
        shown = _summary(answers[0]) | {"attributes": answers[0].attributes, "answers": each}
        cases.add_views(connection, [answer.id for answer in answers], by)
        return shown | {
            "reviews": [{**row._mapping, "at": iso(row.at)} for row in cases.reviews_of(connection, prediction_id)],
            "views": [{**row._mapping, "at": iso(row.at)} for row in cases.views_of(connection, prediction_id)],
        }


def review(connection: Connection, prediction_id: str, body: ReviewBody, by: str) -> Json:
    """Only a questionnaire's score is a label. An opinion would teach the model its own bias."""
    case, *others = _with_companion(connection, prediction_id)
    value = body.score if body.positive is None else int(body.positive)
    shared = [other for other in others if body.verdict == "score" and _shares_score(connection, case, other, by)]
    for answer in (case, *shared):
        if body.verdict == "score":
            add_label(connection, Label(body.score, prediction_id=answer.id), Scale.parse(case.scale))
        if answer.reason:
            cases.add_review(connection, answer, by, body.verdict, value, body.note)
    return {"status": "recorded"}


def with_words(trace: Json, interview: Interview) -> Json:
    turns = interview.turns
    return trace | {"key_utterances": [key | {"text": turns[key["index"]].text} for key in trace["key_utterances"]]}


def _with_companion(connection: Connection, prediction_id: str) -> list[Answer]:
    if not (case := cases.find_case(connection, prediction_id)):
        raise HTTPException(404, "id: no case has this id")
    return [case, *filter(None, [cases.companion(connection, case)])]


def _shares_score(connection: Connection, case: Answer, other: Answer, by: str) -> bool:
    """Not if the reviewer has not seen it, or if it has a different label of its own."""
    agrees = _outcome(connection, other) in (None, _outcome(connection, case))
    return agrees and other.scale == case.scale and cases.has_viewed(connection, other.id, by)


def _outcome(connection: Connection, answer: Answer) -> Json | None:
    found = outcomes(connection, predictions.c.id == answer.id).get(answer.id)
    return {"score": found.score, "label": found.label} if found else None


def _summary(case: Answer) -> Json:
    about = {"person": case.person, "interviewed_at": iso(case.interviewed_at), "reason": case.reason}
    return {"prediction_id": case.id, "model": {"name": case.model, "version": case.version}, "open": case.open} | about


def _answer(backend: Backend, answer: Answer) -> Json:
    shown: Json = {"prediction_id": answer.id, **answer.answer, "scale": answer.scale, "trace": answer.trace}
    if answer.trace and answer.retained:
        with suppress(FileNotFoundError):  # it has expired
            shown["trace"] = with_words(answer.trace, read_heard(backend.retained(answer.retained)))
    return shown
