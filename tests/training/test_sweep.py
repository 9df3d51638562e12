import pytest

from tenuto_training.sweep.tuning import trial_resources


@pytest.mark.parametrize(
    ("cluster", "use_gpus", "share"),
    [({"CPU": 2}, True, 0), ({"CPU": 8, "GPU": 1}, True, 0.25), ({"GPU": 1}, False, 0)],
)
def test_a_trial_asks_for_a_gpu_only_where_there_is_one_to_use(cluster, use_gpus, share):
    assert trial_resources(cluster, use_gpus) == {"cpu": 1, "gpu": share}
