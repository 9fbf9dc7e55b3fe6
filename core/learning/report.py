"""A model and its results as plain text and as a table."""

import pandas as pd

from core.learning.columns import as_table, left_out, listed
from core.learning.identifiers import private_columns, pseudonymised
from core.learning.methods import METHODS
from core.learning.metrics import TITLES, Scores, score
from core.learning.model import Model
from core.learning.validation import CrossValidation


def describe_model(model: Model, table: pd.DataFrame) -> str:
    """What was learnt from this training table."""
    table = as_table(table)
    scores = score(model, table)
    lines = [
        f"{METHODS[model.method].title} for {model.target}, from {len(model.features):,} "
        f"features and {scores.count:,} rows",
        f"Stopped: {model.stop_reason}",
    ]
    if scores.count < len(table):
        lines.append(f"Skipped {len(table) - scores.count:,} rows that have no {model.target}")
    used = {model.target, *model.features}
    if unused := [f"{name} ({why})" for name, why in left_out(table).items() if name not in used]:
        lines.append(f"Left out: {listed(unused, 12)}")
    if len(model.classes) == 2:
        lines.append(f"Positive class: {model.classes[1]}")
    if model.settings.get("ridge"):
        lines.append(f"Ridge: {model.settings['ridge']:.3g}")
    lines.append(f"On the training rows: {describe_scores(scores)}")
    if (coefficients := coefficient_table(model)) is not None:
        lines += ["", "Coefficients, in the table's own units:"]
        lines.append(coefficients.to_string(header=coefficients.shape[1] > 1, float_format=_short))
    return "\n".join(lines)


def describe_scores(scores: Scores) -> str:
    return ", ".join(f"{TITLES.get(k, k)} {value:.5g}" for k, value in scores.numbers.items())


def describe_validation(result: CrossValidation) -> str:
    grouped = f", with each {result.groups} kept together" if result.groups else ""
    lines = [f"{len(result.scores)}-fold cross-validation{grouped} (mean ± standard deviation):"]
    for name, values in result.scores.items():
        lines.append(f"  {TITLES.get(name, name)} {values.mean():.4g} ± {values.std():.2g}")
    return "\n".join([*lines, result.warning]).rstrip()


def coefficient_table(model: Model) -> pd.DataFrame | None:
    """The intercept and then each term, with a column for each output."""
    if model.coefficients is None:
        return None
    slopes = pd.DataFrame(model.coefficients)
    return pd.concat([pd.DataFrame(dict(_intercepts(model, slopes)), ["(intercept)"]), slopes])


def predictions_table(
    model: Model, table: pd.DataFrame, keep_identifiers: bool = False
) -> pd.DataFrame:
    """The table, with the prediction and any probabilities in new columns at its end.

    Its `attrs["notes"]` name the columns that were given pseudonyms.
    """
    table = as_table(table)
    used = (model.target, *model.features)
    private = [] if keep_identifiers else private_columns(table, used, keep_keys=True)
    added = {f"predicted_{model.target}": model.decode(model.sums(table))}
    if (shares := model.probabilities(table)) is not None:
        added |= {f"probability_{name}": values.to_numpy() for name, values in shares.items()}
    result = pseudonymised(table, private)
    note = f"Numbers stand in for the identifiers in {listed(private)}. The rows keep their order."
    result.attrs = {"notes": [note] if private else []}
    for name, values in added.items():
        while name in result.columns:
            name += "_new"
        result[name] = values
    return result


def _intercepts(model: Model, slopes: pd.DataFrame) -> pd.Series:
    return pd.Series(model.intercept, slopes.columns)


def _short(value: float) -> str:
    return f"{value:.7g}"
