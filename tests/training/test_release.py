import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from tenuto_core.errors import NotReadyError, TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.tables import releases
from tenuto_core.workspace import Workspace
from tenuto_training.bundle import Bundle
from tenuto_training.registry import Registry
from tenuto_training.release.evidence import compare
from tenuto_training.release.promotion import promote
from tenuto_training.trials import folds_by_person


def register(workspace, bundle):
    replace(bundle, lineage={"run_id": "from-another-store"}).save(workspace.bundle("risk"))
    return Registry(workspace).register(workspace.bundle("risk"))


@given(st.integers(0, 10_000))
def test_the_bound_is_a_paired_t_test_and_repeat_visits_add_no_certainty(seed):
    model, constant = np.random.default_rng(seed).random((2, 20))
    people = [f"p{i:02}" for i in range(20)]
    expected = ttest_rel(constant, model, alternative="greater").confidence_interval(0.95).low
    assert compare("loss", np.tile(model, 5), np.tile(constant, 5), people * 5).gain_at_least == pytest.approx(expected)


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(0, 99))
def test_a_person_is_in_one_fold(people, seed):
    folds = folds_by_person(list(map(str, people)), np.arange(len(people)) % 2, 5, seed)
    assert len(set(zip(people, folds, strict=True))) == len(set(people))


@pytest.mark.parametrize("file", ["weights.safetensors", "bundle.json", "checksums.json"])
def test_a_damaged_bundle_is_refused(risk_bundle, tmp_path, file):
    risk_bundle.save(tmp_path)
    assert Bundle.load(tmp_path).config == risk_bundle.config
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:-2])
    with pytest.raises(TenutoError, match="checksums"):
        Bundle.load(tmp_path)


def test_promotion_needs_evidence_or_a_reason_and_is_recorded(workspace, risk_bundle):
    with pytest.raises(NotReadyError, match="tenuto train"):
        promote(workspace, "risk")
    assert [register(workspace, risk_bundle)[1] for _ in range(2)] == [True, False]
    assert promote(workspace, "risk")["version"] == 1

    register(workspace, replace(risk_bundle, metrics={}))
    with pytest.raises(TenutoError, match=r"too few to tell.*--override --reason"):
        promote(workspace, "risk")
    assert [version.aliases for version in Registry(workspace).versions("risk")] == [["champion"], ["challenger"]]
    promote(workspace, "risk", override_reason="a pilot")
    with open_ledger(workspace).connect() as connection:
        moves = [(row.previous, row.version, row.reason) for row in connection.execute(releases.select())]
    assert moves == [(None, 1, None), (1, 2, "a pilot")]


def test_a_workspace_can_be_moved(workspace, risk_bundle, tmp_path):
    register(workspace, risk_bundle)
    moved = Workspace(shutil.move(workspace.root, tmp_path / "new place, 100% é"))
    assert promote(moved, "risk")["version"] == 1
    assert register(moved, replace(risk_bundle, metrics={}))[0].version == 2
    assert not workspace.root.exists()


def test_the_name_cannot_change_under_registered_models(workspace, risk_bundle):
    register(workspace, risk_bundle)
    params = workspace.root / "params.yaml"
    params.write_text(params.read_text().replace("name: clinic", "name: other"))
    with pytest.raises(TenutoError, match="it was clinic"):
        Registry(Workspace(workspace.root))
