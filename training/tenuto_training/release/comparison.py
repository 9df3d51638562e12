"""The gate's checks, from pairs of forecasts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tenuto_core.arrays import FloatArray, IntArray
from tenuto_core.settings import GateSettings
from tenuto_features.corpus.store import Record
from tenuto_training.release.checks import FEWEST, Check, Estimate, gain, guard, no_worse, paired, unless_failed
from tenuto_training.release.evidence import CONFIDENCE, Evidence
from tenuto_training.release.losses import Losses, Task
from tenuto_training.release.pairs import Pair
from tenuto_training.report.groups import subgroups

SUBGROUP = "subgroup "
FEWEST_TO_FIT = 10  # people
MOST_UNANSWERED = 0.5  # for a first version. Some interviews are too short for any model


class Comparison:
    """The baselines learn from `known`. A version that gave no forecast is scored as the constant."""

    def __init__(self, task: Task, settings: GateSettings, pairs: Sequence[Pair], known: Sequence[Record]) -> None:
        self._task, self._settings, self._pairs = task, settings, pairs
        self._margins = task.margins(settings.margins)
        self._people, self._targets = np.array([p.person for p in pairs]), np.array([p.target for p in pairs], int)
        learned = np.array([task.target(record.labels) for record in known], int)
        self._fallback = task.constant(learned if known else self._targets)
        self._constant = self._losses([None] * len(pairs))
        self._ours, self._theirs = (
            self._losses([p.challenger for p in pairs]),
            self._losses([p.champion for p in pairs]),
        )
        self._length_only = self._by_length(known, learned)

    def replacement(self, shadow_failures: Sequence[bool], same_model: bool) -> list[Check]:
        """The first check decides. The others guard against what a good mean can hide.

        The champion's own weights, under another threshold, can hide no blunder.
        """
        worse, margins = self._ours["loss"] - self._theirs["loss"], self._margins
        estimate = paired(worse, self._people, 0 if same_model else self._task.blunder)
        silent = [(pair.challenger is None) - (pair.champion is None) for pair in self._pairs]
        failing = paired(np.array(shadow_failures, float), np.arange(len(shadow_failures)))
        calibration, champions = self._calibration(), paired(self._theirs["calibration"], self._people)
        if calibration.estimate is not None and calibration.estimate <= champions.mean:
            calibration = replace(calibration, verdict="pass", more_people=None)
        return [
            no_worse(self._task.loss, estimate, margins["loss"], self._settings.min_people),
            self._guard("error", self._ours["error"] - self._theirs["error"], margins["error"]),
            calibration,
            self._guard("constant", self._ours["loss"] - self._constant["loss"], margins["loss"]),
            self._guard("length_only", self._ours["loss"] - self._length_only, margins["loss"]),
            self._guard("latency", np.array([p.slower for p in self._pairs]), self._settings.margins.seconds),
            self._guard("unanswered", np.array(silent, float), unanswered := self._settings.margins.unanswered),
            *([unless_failed(guard("shadow_failures", failing, unanswered))] if shadow_failures else []),
            *self._subgroups(worse),
        ]

    def first(self, evidence: Evidence | None) -> list[Check]:
        """On the version's own evidence, if given. The pairs are a small part of that, so only a failure blocks."""
        worse, margins = self._ours["loss"] - self._constant["loss"], self._margins
        if evidence:
            deciding = gain("constant", Estimate.of(evidence), margins["loss"], FEWEST)
        else:
            estimate = paired(worse, self._people, self._task.blunder)
            deciding = gain("constant", estimate, margins["loss"], self._settings.min_people)
        guards = [
            self._calibration(),
            self._guard("unanswered", np.array([p.challenger is None for p in self._pairs], float), MOST_UNANSWERED),
            self._guard("length_only", self._ours["loss"] - self._length_only, margins["loss"]),
        ]
        return [deciding, *(map(unless_failed, guards) if evidence else guards), *self._subgroups(worse)]

    def _guard(self, name: str, differences: FloatArray, margin: float) -> Check:
        check = guard(name, paired(differences, self._people), margin)
        return replace(check, blocking=check.estimate is not None)

    def _calibration(self) -> Check:
        return self._guard("calibration", self._ours["calibration"], self._margins["calibration"])

    def _subgroups(self, worse: FloatArray) -> Iterator[Check]:
        """The value that a few people have may be their name, so such a group is not shown."""
        groups = {
            f"{SUBGROUP}{name}={value}": rows
            for name in sorted({name for pair in self._pairs for name in pair.attributes})
            for value, rows in subgroups([pair.attributes.get(name) for pair in self._pairs]).items()
        }
        sizes = {name: len(set(self._people[rows])) for name, rows in groups.items()}
        large = {name for name, size in sizes.items() if size >= self._settings.min_subgroup}
        for name, rows in groups.items():
            if sizes[name] >= FEWEST:
                confidence = 1 - (1 - CONFIDENCE) / max(len(large), 1)  # Bonferroni's
                estimate = paired(worse[rows], self._people[rows], confidence=confidence)
                check = guard(name, estimate, self._margins["loss"])
                yield unless_failed(check) if name in large else replace(check, blocking=False)

    def _losses(self, forecasts: Sequence[FloatArray | None]) -> Losses:
        rows = np.array([self._fallback if forecast is None else forecast for forecast in forecasts])
        return self._task.losses(rows.reshape(-1, len(self._fallback)), self._targets)

    def _by_length(self, known: Sequence[Record], learned: IntArray) -> FloatArray:
        """The loss of a model that sees only how long the interview is, and NaN where that is not known: (N,)."""
        losses, people = np.full(len(self._pairs), np.nan), [record.person for record in known]
        rows = [i for i, pair in enumerate(self._pairs) if pair.length is not None]
        if rows and len(set(people)) >= FEWEST_TO_FIT and len(set(learned)) > 1:
            lengths = np.array([self._task.length(record.interview) for record in known])
            forecasts = self._task.by_length(lengths, learned, people, np.array([self._pairs[i].length for i in rows]))
            losses[rows] = self._task.losses(forecasts, self._targets[rows])["loss"]
        return losses
