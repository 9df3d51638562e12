"""Whether the label can be told from something that says nothing of the participant. The test split is not used."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import stdtr

from tenuto_core.arrays import FloatArray
from tenuto_core.interview import INTERVIEWER
from tenuto_features.audit.cohort import Cohort
from tenuto_features.corpus.finding import Finding
from tenuto_features.corpus.store import Record
from tenuto_features.text.language import count_words, tokens

MIN_PEOPLE = 12
MIN_CORRELATION = 0.3
GIVEAWAY = 0.7  # a label made by a cutoff has a rank correlation of about 0.8 with its score
MAX_CHANCE = 0.001
FOLDS = 5


def length(cohort: Cohort) -> Iterator[Finding]:
    worded, voiced = _labelled(cohort.with_words), _labelled(cohort.with_voice)
    measures = {
        "words": (worded, [count_words(" ".join(turn.text for turn in r.interview.turns)) for r in worded]),
        "utterances": (worded, [len(record.interview.turns) for record in worded]),
        "rows of acoustics": (voiced, [len(cohort.rows(record)) for record in voiced]),
    }
    found = {name: _correlation(np.array(sizes, float), _targets(of, cohort)) for name, (of, sizes) in measures.items()}
    name = max(found, key=lambda name: abs(found[name]))
    if found[name]:
        cause = f"the number of {name} alone predicts the label (rank correlation {found[name]:+.2f})"
        ids = [record.id for record in measures[name][0]]
        yield Finding("shortcut", "warning", ids, f"{cause}: a model may learn length, and fail where that differs")


def interviewer(cohort: Cohort) -> Iterator[Finding]:
    asked = {r.id: " ".join(u.text for u in r.interview.utterances if u.speaker == INTERVIEWER) for r in cohort.records}
    records = _labelled([record for record in cohort.records if tokens(asked[record.id])])
    if len(records) < MIN_PEOPLE:
        return
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge

    targets, predicted = _targets(records, cohort), np.empty(len(records))
    bags = TfidfVectorizer(analyzer=tokens, sublinear_tf=True).fit_transform([asked[record.id] for record in records])
    folds = np.argsort(np.argsort(targets, kind="stable")) % FOLDS
    for fold in range(FOLDS):
        others = targets[folds != fold]
        predicted[folds == fold] = Ridge().fit(bags[folds != fold], others - others.mean()).predict(bags[folds == fold])
    if (found := _correlation(predicted.round(6), targets)) > 0:
        cause = f"the interviewer's words alone predict the label (rank correlation {found:+.2f}, out of fold)"
        ids = [record.id for record in records]
        yield Finding("shortcut", "warning", ids, f"{cause}: models do not read them, but the answers may echo them")


def label_as_channel(cohort: Cohort) -> Iterator[Finding]:
    """A channel with one value for each interview, which follows the label, is the label under another name."""
    records = _labelled(cohort.with_voice)
    records = [record for record in records if record.channels == records[0].channels]
    voices = [cohort.rows(record) for record in records]
    if len(voices) < MIN_PEOPLE or max(map(len, voices)) < 2:
        return
    targets = _targets(records, cohort)
    for i in np.flatnonzero(np.all([(rows == rows[0]).all(0) for rows in voices], axis=0)):
        if abs(_correlation(np.array([rows[0, i] for rows in voices]), targets)) > GIVEAWAY:
            message = f"the channel `{records[0].channels[i]}` is constant in each, and gives the label away: remove it"
            yield Finding("shortcut", "error", [record.id for record in records], message)


def _labelled(records: Sequence[Record]) -> list[Record]:
    """One for each person, so that they are independent."""
    outside_test = (record for record in records if record.labels.split != "test")
    return list({r.person: r for r in outside_test if r.labels.has_outcome}.values())


def _targets(records: Sequence[Record], cohort: Cohort) -> FloatArray:
    """Ranks of the scores if all have one, or else of the labels."""
    scores = [record.labels.score for record in records]
    outcomes = [record.labels.positive(cohort.scale.cutoff) for record in records] if None in scores else scores
    return _ranks(np.array(outcomes, float))


def _correlation(values: FloatArray, targets: FloatArray) -> float:
    """Spearman's, if it is both large and beyond chance, or else 0."""
    if len(values) < MIN_PEOPLE or not np.ptp(values) or not np.ptp(targets):
        return 0
    found, freedom = float(np.corrcoef(_ranks(values), targets)[0, 1]), len(values) - 2
    chance = 2 * stdtr(freedom, -abs(found) * np.sqrt(freedom / max(1 - found**2, 1e-12)))
    return found if abs(found) >= MIN_CORRELATION and chance < MAX_CHANCE else 0


def _ranks(values: FloatArray) -> FloatArray:
    """Ties share theirs. `scipy.stats` has this, but takes a second to import."""
    ordered = np.sort(values)
    return np.asarray((np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2)
