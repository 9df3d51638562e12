"""The study's results as tables of text, for the terminal and for the report."""

from collections import defaultdict
from typing import Any

from tenuto_training.sweep.table import Table, changed

Json = dict[str, Any]
VERDICTS = {
    "voice": "The voice carries a signal beyond luck and the number of utterances. The best such family is {best}.",
    "length": "Interview length predicts the label, and no family is shown to add to it.",
    "none": "No family is shown to do better than luck and length. The best is {best}.",
}


def verdict(result: Json) -> str:
    return VERDICTS[result["verdict"]].format(best=result["best"])


def logistic_row(result: Json, family: str, mode: str = "masked") -> Json:
    rows = {(row["mode"], row["family"]): row for row in result["rows"] if row["model"] == "logistic"}
    return dict(rows[mode, family])


def detailed(result: Json) -> list[str]:
    """The paper details entropy. So does this, and the best family if that is another."""
    families = {row["family"] for row in result["rows"]}
    return [family for family in dict.fromkeys(["entropy", result["best"]]) if family in families]


def study_tables(result: Json) -> list[Table]:
    modes = list(dict.fromkeys(row["mode"] for row in result["rows"]))
    details = [logistic_row(result, family, mode) for family in detailed(result) for mode in modes]
    return [_comparison(result), _permutations(result), _confusion(result, details), _stability(details)]


def _comparison(result: Json) -> Table:
    models, lines = list(dict.fromkeys(row["model"] for row in result["rows"])), defaultdict[Any, Json](dict)
    columns = [models[0], "nested", *models[1:]]
    for row in result["rows"]:
        spread = "" if row["auc_sd"] is None else f" \N{PLUS-MINUS SIGN} {row['auc_sd']:.3f}"
        nested = {"nested": f"{row['nested_auc']:.3f}"} if "nested_auc" in row else {}
        lines[row["mode"], row["family"]] |= {row["model"]: f"{row['auc']:.3f}{spread}", **nested}
    for name, theirs in result["published"]["auc"].items() if result["published"] else ():
        family, _, column = name.partition(" ")
        lines["published", family][column] = f"{theirs:.3f}"
    notes = [
        f"AUC in {result['folds']} folds by person, and its deviation over {len(result['seeds'])} draw(s) of them.",
        f"{result['interviews']} train and dev interviews, {result['positive']} of them positive.",
        f"Sources: {', '.join(result['sources'])}.",
        f"Masked is every real utterance. Padded is cut or filled with zeros to {result['pad_to']}, as in the paper.",
        *changed(result["overrides"]),
    ]
    if result["skipped"]:
        notes.append(f"Not run, for lack of values: {', '.join(result['skipped'])}. Coupling needs gaze.")
    rows = [[*key, *(line.get(column, "-") for column in columns)] for key, line in lines.items()]
    return Table(result["title"] or "AUC of each family (as Table 2)", ["mode", "family", *columns], rows, notes)


def _permutations(result: Json) -> Table:
    keys = ("auc", "null_mean", "null_sd", "p", "corrected_p", "corrected_p_beyond_length")
    rows = [[row["mode"], row["family"], *_cells(row, keys)] for row in result["rows"] if row["model"] == "logistic"]
    if result["published"]:
        rows.append(["published", "entropy", *_cells(result["published"]["entropy"], keys)])
    notes = [
        f"{result['permutations']} permutations of the labels, for the logistic model.",
        "A corrected p allows for having tried every family.",
        "Beyond length, labels move only between people of about one length.",
    ]
    headers = ["mode", "family", "AUC", "null mean", "null sd", "p", "corrected p", "beyond length"]
    return Table("Permutation tests (as Table 3)", headers, rows, notes)


def _confusion(result: Json, details: list[Json]) -> Table:
    keys, counts = (
        ("sensitivity", "specificity", "balanced_accuracy"),
        ("true_negative", "false_positive", "false_negative", "true_positive"),
    )
    rows = [
        [
            row["mode"],
            row["family"],
            *(f"{round(n, 1):g}" for pair in row["confusion"] for n in pair),
            *_cells(row, keys),
        ]
        for row in details
    ]
    if result["published"]:
        theirs = result["published"]["entropy"]
        rows.append(["published", "entropy", *(f"{theirs[key]:g}" for key in counts), *_cells(theirs, keys)])
    headers = ["mode", "family", *(key.replace("_", " ") for key in (*counts, *keys))]
    return Table(
        "Out-of-fold confusion (as Table 4)",
        headers,
        rows,
        ["At a balanced probability of one half; counts are means over the draws."],
    )


def _stability(details: list[Json]) -> Table:
    rows = [
        [row["mode"], feature["name"], f"{feature['in_top']}/{row['fits']}", f"{feature['coefficient']:+.3f}"]
        for row in details
        for feature in row["stable"]
    ]
    notes = [
        "Coefficients are of standardised features, averaged over the folds.",
        "Folds share most of their people, so even noise looks somewhat stable.",
    ]
    return Table(
        "The most stable features (as Table 5)", ["mode", "feature", "in a fold's top ten", "coefficient"], rows, notes
    )


def _cells(figures: Json, keys: tuple[str, ...]) -> list[str]:
    return [f"{figures[key]:.3f}" if key in figures else "-" for key in keys]
