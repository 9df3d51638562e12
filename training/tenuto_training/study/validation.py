"""Cross-validation, nested cross-validation and permutations of the logistic model. Folds are by person."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from sklearn.model_selection import StratifiedKFold

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_training.study.logistic import Fits, fit_many

STRENGTHS = np.array([0.001, 0.01, 0.1, 1, 10])  # of C, for nested tuning
ALIKE = 4  # people of about one length, among whom labels are exchanged
BLOCK = 200  # permutations fitted together


@dataclass(frozen=True, eq=False)
class Design:
    person: IntArray  # of each interview, numbered from 0: (N,)
    folds: int
    seed: int

    def held_out(self, labels: IntArray) -> np.ndarray:
        """Each fold's interviews: (folds, N). They are stratified by whether a person was ever positive."""
        _, person = np.unique(self.person, return_inverse=True)
        ever = np.bincount(person, labels) > 0
        fold = np.empty(len(ever), int)
        for number, (_, theirs) in enumerate(
            StratifiedKFold(self.folds, shuffle=True, random_state=self.seed).split(ever, ever)
        ):
            fold[theirs] = number
        return np.asarray(fold[person] == np.arange(self.folds)[:, None])


def auc(scores: FloatArray, labels: np.ndarray, among: np.ndarray) -> FloatArray:
    """Of each row, over the interviews marked in it: (P, N) -> (P,). It is 0.5 where they are all of one class."""
    ranks = rankdata(np.where(among, scores.round(9), np.inf), axis=-1)  # rounded, so that equal features tie
    positive = among & (labels > 0)
    ones, zeros = positive.sum(-1), (among & ~positive).sum(-1)
    wins = (ranks * positive).sum(-1) - ones * (ones + 1) / 2
    return np.asarray(np.divide(wins, ones * zeros, out=np.full(len(wins), 0.5), where=ones * zeros > 0))


def cross_validated(table: FloatArray, labelings: IntArray, design: Design) -> tuple[FloatArray, Fits]:
    """The mean AUC over folds for each labeling, (L, N) -> (L,), and every fold's fit."""
    held_out = np.concatenate([design.held_out(labels) for labels in labelings])
    labels = np.repeat(labelings, design.folds, axis=0)
    fits = fit_many(table, labels, ~held_out)
    return auc(fits.logits, labels, held_out).reshape(-1, design.folds).mean(1), fits


def nested(table: FloatArray, labels: IntArray, design: Design) -> float:
    """The mean AUC over folds, when each one's C is chosen by cross-validating the rest."""
    outer, chosen = design.held_out(labels), []
    for rest in ~outer:
        inner = np.tile(
            Design(design.person[rest], design.folds - 1, design.seed).held_out(labels[rest]), (len(STRENGTHS), 1)
        )
        known = np.broadcast_to(labels[rest], inner.shape)
        logits = fit_many(table[rest], known, ~inner, np.repeat(STRENGTHS, design.folds - 1)).logits
        chosen.append(STRENGTHS[auc(logits, known, inner).reshape(len(STRENGTHS), -1).mean(1).argmax()])
    known = np.broadcast_to(labels, outer.shape)
    return float(auc(fit_many(table, known, ~outer, np.array(chosen)).logits, known, outer).mean())


def null_scores(table: FloatArray, labelings: IntArray, design: Design) -> FloatArray:
    blocks = (labelings[start : start + BLOCK] for start in range(0, len(labelings), BLOCK))
    return np.concatenate([cross_validated(table, block, design)[0] for block in blocks])


def shuffled(
    labels: IntArray, person: IntArray, count: int, lengths: IntArray | None = None, source: IntArray | None = None
) -> IntArray:
    """Labelings under which the voice says nothing: (count, N). People with as many visits exchange all their labels.

    With `source`, only people of one source do, and with `lengths`, only those of about one length. That keeps what
    these say of the label, so a feature has to say more than they do to stand out.
    """
    visits, random = np.bincount(person), np.random.RandomState(0)  # the draws of `permutation_test_score`
    by_person = np.argsort(person, kind="stable") if lengths is None else np.lexsort((lengths, person))
    starts = visits.cumsum() - visits
    kinds = visits if source is None else visits + (visits.max() + 1) * source[by_person[starts]]
    groups = [np.flatnonzero(kinds == each) for each in np.unique(kinds)]
    if lengths is not None:
        total = np.bincount(person, lengths) + random.random(len(visits)) / 2
        ordered = (group[np.argsort(total[group])] for group in groups)
        groups = [part for group in ordered for part in np.array_split(group, max(1, len(group) // ALIKE))]
    labelings = np.empty((count, len(labels)), labels.dtype)
    for group in groups:
        rows = by_person[starts[group, None] + np.arange(visits[group[0]])]
        labelings[:, rows] = labels[rows][np.array([random.permutation(len(group)) for _ in range(count)])]
    return labelings


def p_value(observed: float, null: FloatArray) -> float:
    return float(((null >= observed - 1e-12).sum() + 1) / (len(null) + 1))
