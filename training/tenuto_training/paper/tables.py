"""A sweep's results as tables of text, for the terminal and for the report."""

from typing import Any

from tenuto_core.errors import listed
from tenuto_training.paper.significance import stars
from tenuto_training.sweep.table import Table, changed

Json = dict[str, Any]
COLUMNS = {
    "dev_mae": "dev MAE",
    "dev_rmse": "dev RMSE",
    "dev_nll": "dev NLL",
    "test_mae": "test MAE",
    "test_rmse": "test RMSE",
    "test_nll": "test NLL",
    "test_crps": "test CRPS",
    "test_coverage_90": "90% coverage",
}


def sweep_tables(result: Json) -> list[Table]:
    caveat = "The tests are over seeds, on one test split, and are not corrected for their number."
    tests = [
        _tests("One-tailed t-tests of the row that is best on dev (as Table 6)", result["against_baselines"], []),
        _tests("Welch's two-tailed t-tests between rows (as Table 7)", result["between_rows"], [caveat]),
    ]
    return [_figures(result), *(table for table in tests if table.rows)]


def _figures(result: Json) -> Table:
    changes, rows = result["changes"], []
    for row in result["rows"]:
        relative = [f"{each[row['name']]:+.1%}" if row["figures"] else "" for each in changes.values()]
        rows.append([row["name"], *_cells(row["figures"]), *relative])
        if "published" in row:
            rows.append([f"{row['name']} (published)", *_cells(row["published"]), *[""] * len(changes)])
    for name, figures in result["baselines"].items():
        cells = _cells({key: {"mean": value, "sd": None} for key, value in figures.items()})
        rows.append([f"baseline: {name}", *cells, *[""] * len(changes)])
    headers = ["", *COLUMNS.values(), *(f"change in {COLUMNS[metric]}" for metric in changes)]
    return Table(result["title"] or result["name"], headers, rows, _notes(result))


def _notes(result: Json) -> list[str]:
    rows, counts = result["rows"], "{train} train, {dev} dev and {test} test".format(**result["interviews"])
    notes = [
        f"Mean \N{PLUS-MINUS SIGN} deviation over {len(result['seeds'])} seed(s), on {counts} interviews.",
        f"Sources: {', '.join(result['sources'])}, with `transcripts: {result['transcripts']}`.",
        f"Embedded by {', and by '.join(result['encoders'])}.",
        "NLL is in log space, of log(1 + points above the lowest score), unless `log_target` is false.",
        *changed(result["overrides"]),
    ]
    if hindsight := [row["name"] for row in rows if row["hindsight"] and row["figures"]]:
        notes.append(f"With hindsight, since each step sees later utterances: {listed(map(repr, hindsight))}.")
    if any(row["settings"].get("loss") in ("mse", "mae") for row in rows):
        notes.append(
            "A network trained on MSE or MAE has no sigma: its distribution uses its dev residuals' deviation."
        )
    if result["published"]:
        notes.append(f"Published figures are the paper's, from {result['published']}.")
    for row in rows:
        if row["reasons"] or not row["figures"]:
            notes.append("; ".join([f"{row['name']}: {row['status'].replace('_', ' ')}", *row["reasons"]]))
    return notes


def _cells(figures: Json) -> list[str]:
    return [_cell(figures[name]) if name in figures else "-" for name in COLUMNS]


def _cell(figure: Json) -> str:
    spread = "" if figure["sd"] is None else f" \N{PLUS-MINUS SIGN} {figure['sd']:.2f}"
    return f"{figure['mean']:.2f}{spread}"


def _tests(title: str, tests: list[Json], notes: list[str]) -> Table:
    rows = [
        [
            t["a"],
            t["b"],
            COLUMNS[t["metric"]],
            f"{t['mean_a']:.2f}",
            f"{t['mean_b']:.2f}",
            f"{t['t']:+.3f}",
            f"{t['p']:.3f} {stars(t['p'])}",
        ]
        for t in tests
    ]
    return Table(title, ["A", "B", "metric", "mean A", "mean B", "t", "p"], rows, notes)
