"""`tenuto sweep paper-biomarkers`: from a workspace and a plan to its results."""

from collections.abc import Mapping
from typing import Any

from tenuto_core import versioning
from tenuto_core.errors import TenutoError
from tenuto_core.interview import Acoustics
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.recording import GAZE
from tenuto_training.pipeline import reproduce
from tenuto_training.pipeline.examples import only_layout, risk_examples
from tenuto_training.pipeline.features import read_track
from tenuto_training.risk.model import is_measured
from tenuto_training.study.plan import LENGTH, Plan
from tenuto_training.study.results import Json, summarise
from tenuto_training.study.trial import make_task, run_trial
from tenuto_training.sweep import tracked


def run_study(workspace: Workspace, name: str, plan: Plan, overrides: Mapping[str, Any]) -> Json:
    """On the train and dev splits, as in the paper. The test split has no part in it."""
    with workspace.lock("pipeline", versioning.BUSY):
        reproduce(workspace, "acoustics")
        (keyed, channels), data_hash = risk_examples(workspace), versioning.raw_data_hash(workspace)
        keyed = {key: example for key, example in keyed.items() if not example.test}
        gazes, layout = [_gaze(workspace, key) for key in keyed], only_layout(workspace, keyed.values())
    examples = list(keyed.values())
    ever = {e.person for e in examples if e.target}
    if min(len(ever), others := len({e.person for e in examples} - ever)) < plan.folds:
        raise TenutoError(
            f"the study needs the voices of {plan.folds} people with each label outside the test split, "
            f"not {others} negative and {len(ever)} positive"
        )
    task = make_task(examples, channels, gazes, plan)
    skipped = [family for family in plan.families if not set(family.split("+")) <= task.names.keys()]
    if not any(point["family"] != LENGTH for point in plan.points if point["family"] not in skipped):
        raise TenutoError(f"no interview has a value of {', '.join(skipped)}: coupling needs gaze")
    points, settings = [p for p in plan.points if p["family"] not in skipped], plan.model_dump(exclude={"published"})

    with tracked(workspace, "risk", name, settings, task, data_hash) as sweep:
        outcomes = sweep(run_trial, task, points, plan.seeds)
        if failed := next((outcome for outcome in outcomes if outcome.failures), None):
            cause = next(iter(failed.failures.values()))
            raise TenutoError(f"{' '.join(failed.params.values())} failed ({cause}): the same command resumes the rest")
        published = plan.published.get(layout)
        result = {
            **{key: settings[key] for key in ("model", "title", "seeds", "folds", "permutations", "pad_to")},
            "name": name,
            "run_id": sweep.run_id,
            "data_hash": data_hash,
            "scale": workspace.settings.scale.name,
            "overrides": dict(overrides),
            "interviews": len(examples),
            "positive": int(task.labels.sum()),
            "sources": sorted({example.source for example in examples}),
            "skipped": skipped,
            "published": published and published.model_dump(),
            **summarise(task, outcomes),
        }
        sweep.publish(result)
    return result


def _gaze(workspace: Workspace, key: str) -> Acoustics | None:
    """For the utterances that have a voice."""
    voice, gaze = read_track(workspace, key), read_track(workspace, key, GAZE)
    if not (voice and gaze and len(voice.rows) == len(gaze.rows)):
        return None
    own = [i for i, channel in enumerate(gaze.channels) if channel not in voice.channels]  # both may have `words`
    return Acoustics(tuple(gaze.channels[i] for i in own), gaze.rows[is_measured(voice.rows)][:, own])
