"""The whole default procedure of `severity` against its baselines, in repeated cross-validation.

    python benchmarks/accuracy.py WORKSPACE [--repeats 3]

The workspace has been trained. Its train and dev splits are dealt into five folds by person, and each fold in turn
is the test split of a fresh training. The real test split is not used.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np

from tenuto_core import process
from tenuto_core.workspace import Workspace
from tenuto_training.pipeline.examples import severity_examples
from tenuto_training.severity.training import train
from tenuto_training.trials import sweep_here

FOLDS = 5
FIGURES = ("mae", "crps", "constant_crps", "length_only_crps", "ridge_crps", "pit_90_quarter", "pit_90_half", "pit_90")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Workspace.open)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    process.prepare()
    settings, (examples, encoder) = arguments.workspace.settings, severity_examples(arguments.workspace)
    pool = [example for example in examples.values() if not example.test]
    people, person = np.unique([example.person for example in pool], return_inverse=True)

    figures, sizes = defaultdict(list), []
    for repeat in range(arguments.repeats):
        folds = np.random.default_rng(repeat).permutation(len(people))[person] % FOLDS
        for fold in range(FOLDS):
            split = [replace(example, test=bool(own == fold)) for example, own in zip(pool, folds, strict=True)]
            metrics = train(split, settings.scale, encoder, settings.severity, sweep_here)[0].metrics
            sizes.append(metrics["test_interviews"])
            for name in FIGURES:
                figures[name].append(metrics[f"test_{name}"])
            process.progress(f"repeat {repeat}, fold {fold}: CRPS {metrics['test_crps']:.3f}")
    means = {name: np.average(values, weights=sizes) for name, values in figures.items()}
    for name, value in (means | {"crps over ridge's": means["crps"] / means["ridge_crps"]}).items():
        print(f"{name:20}{value:.3f}")


if __name__ == "__main__":
    main()
