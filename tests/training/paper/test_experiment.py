import pytest

from tenuto.cli.parser import SWEEPS
from tenuto_core.errors import TenutoError
from tenuto_core.settings import checked
from tenuto_training.paper.experiment import Experiment
from tenuto_training.sweep.files import read_sweep

GRID = "settings: {epochs: 9}\nvariants:\n  café:\n  plain: {attention: false}\ngrid:\n  learning_rate: [1e-3, 0.01]\n"


def read_experiment(given):
    name, written = read_sweep(given)
    return name, checked(Experiment, written, given)


def recipes(tmp_path, content, **overrides):
    (path := tmp_path / "my grid.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    name, experiment = read_experiment(str(path))
    assert name == "own-my-grid"
    return experiment.recipes("my grid.yaml", overrides)


@pytest.mark.parametrize("name", [name for name in SWEEPS if name != "paper-biomarkers"])
def test_each_published_row_is_one_that_is_run(name):
    _, experiment = read_experiment(name)
    assert experiment.published
    assert all(each.rows.keys() == experiment.recipes(name, {}).keys() for each in experiment.published.values())


def test_another_encoder_can_stand_in_for_the_gated_one():
    made = read_experiment("paper-main")[1].recipes("", {}, cls_encoder="bert")
    assert [recipe.encoder for recipe in made.values()] == ["bert", "bert", None, None]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_variant_runs_with_every_point(tmp_path, encoding, newline):
    made = recipes(tmp_path, GRID.replace("\n", newline).encode(encoding))
    assert {name: (r.epochs, r.attention, r.learning_rate) for name, r in made.items()} == {
        "café learning_rate=0.001": (9, True, 0.001),
        "café learning_rate=0.01": (9, True, 0.01),
        "plain learning_rate=0.001": (9, False, 0.001),
        "plain learning_rate=0.01": (9, False, 0.01),
    }


def test_an_override_replaces_a_setting_everywhere(tmp_path):
    made = recipes(tmp_path, GRID, learning_rate="0.5", epochs="2")
    assert {name: (r.epochs, r.learning_rate) for name, r in made.items()} == {"café": (2, 0.5), "plain": (2, 0.5)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("grid: {hiden: [8]}", "nearest known one is `hidden`"),
        ("gird: {hidden: [8]}", "nearest known one is `grid`"),
        ("grid: {hidden: []}", "grid.hidden"),
        ("grid: {hidden: [6]}", "hidden=6: hidden: .* multiple of 4"),
        ("grid: {loss: [huber]}", "'gaussian', 'student_t'"),
        ("settings: {learning_rate: .nan}", "learning_rate"),
        ("settings: {causal: true}", "bidirectional: false"),
        ("settings: {loss: mse, beta: 2}", "`gaussian` loss alone"),
        ("variants: {a: {hidden: 8}}\ngrid: {hidden: [4]}", "hidden is set by the variant a"),
        ("relative_to: full", "there is no full"),
        ("seeds: [-1]", "seeds"),
        ("grid: [", "not valid YAML"),
        ("", "has no keys"),
        ("title: 2020-13-45", "not valid YAML"),
        ('variants: {a: {}, "a ": {}}', "both named a"),
        ("grid: {" + ", ".join(f"{key}: {list(range(1, 99))}" for key in "abcdef") + "}", "the limit is 2000"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(TenutoError, match=cause):
        recipes(tmp_path, content)


def test_an_override_may_not_undo_what_a_row_is_named_for():
    with pytest.raises(TenutoError, match="loss is set by the variant Gaussian NLL"):
        read_experiment("paper-losses")[1].recipes("", {"loss": "mse"})


def test_a_key_with_nothing_under_it_is_left_out(tmp_path):
    assert list(recipes(tmp_path, "title:\nsettings:\n  # epochs: 3\n")) == ["paper"]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(TenutoError, match="paper-ablations, paper-biomarkers"):
        read_experiment("paper")
