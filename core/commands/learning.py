"""The commands that train a model on a table, and use it on another."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import core
from core.commands import flags
from core.errors import InputError, counted
from core.learning.methods import METHODS


def _declare_table(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV, TSV or Excel")
    add = parser.add_argument_group("reading the table").add_argument
    add("--sheet", metavar="NAME", help="which sheet of a workbook")
    add("--header", default="auto", metavar="N", help="the row of names, from 0; or none")
    add("--decimal", choices=(".", ","), help="the decimal mark")
    add("--delimiter", metavar="MARK", help="what stands between cells")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    for kind in ("number", "text"):
        tip = f"read this column as {kind}; repeat for more"
        add(f"--{kind}", action="append", default=[], metavar="COLUMN", help=tip)


def _table_choices(given: Namespace) -> dict[str, Any]:
    choices = {name: getattr(given, name) for name in ("sheet", "decimal", "delimiter", "encoding")}
    header = given.header.lower()
    return choices | {
        "header": int(header) if header.isdecimal() else None if header == "none" else header,
        "types": dict.fromkeys(given.number, "number") | dict.fromkeys(given.text, "text"),
    }


def _say(notes: list[str]) -> None:
    for note in notes:
        print("contourlab: note:", *note.split(), file=sys.stderr)


def declare_train(parser: ArgumentParser) -> None:
    _declare_table(parser)
    add = parser.add_argument
    add("--target", required=True, metavar="COLUMN", help="what to predict")
    tip = "learn from this column; repeat for more (default: all but identifiers)"
    add("--feature", action="append", metavar="COLUMN", help=tip)
    flags.declare_method(parser, METHODS, None)
    add("--folds", type=int, metavar="K", help="also score it by K-fold cross-validation")
    tip = "rows with one value here stay in one fold (default: an identifier that repeats)"
    add("--groups", metavar="COLUMN", help=tip)
    add("--no-groups", dest="groups", action="store_false", help="deal the rows out one by one")
    add("--history", type=Path, metavar="TABLE", help="save the numbers of each step")
    add("--out", type=Path, metavar="MODEL.json", help="save the model")


def train(given: Namespace) -> None:
    """Train a model on a table."""
    from core.learning import report
    from core.learning.problem import make_problem
    from core.learning.train import default_method, fit

    for path in filter(None, (given.out, given.history)):
        flags.check_output(path, given.table)
    table = core.open_table(given.table, **_table_choices(given))
    _say(table.attrs["notes"])
    problem = make_problem(table, given.target, given.feature, given.groups or None)
    method = given.method or default_method(problem.table[problem.target])
    settings = flags.settings(given, METHODS, method)
    judged = None
    if given.folds is not None:
        asked = table, problem.target, problem.features, method
        judged = core.cross_validate(*asked, folds=given.folds, groups=given.groups, **settings)
    model = fit(problem, method, settings)
    if model.diverged:
        raise InputError(f"Training {model.stop_reason}.")
    print(report.describe_model(model, table))
    if judged is not None:
        print(f"\n{report.describe_validation(judged)}")
    if given.history:
        core.save_table(given.history, model.history)
    if given.out:
        model.save(given.out)
        print(f"Saved the model to {given.out}.")


def declare_predict(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.json", help="as saved by train")
    _declare_table(parser)
    tip = "the table with its predictions: .csv, .tsv or .xlsx"
    parser.add_argument("--out", type=Path, required=True, metavar="TABLE", help=tip)
    tip = "copy names, record numbers and dates too (default: numbers stand in for them)"
    parser.add_argument("--keep-identifiers", action="store_true", help=tip)


def predict(given: Namespace) -> None:
    """Add a model's predictions to a table."""
    from core.formats.native.model import open_table_for
    from core.learning.report import predictions_table

    flags.check_output(given.out, given.table, given.model)
    model = core.open_model(given.model)
    table = open_table_for(model, given.table, **_table_choices(given))
    result = predictions_table(model, table, given.keep_identifiers)
    _say([*table.attrs["notes"], *model.notes(table), *result.attrs["notes"]])
    core.save_table(given.out, result)
    print(f"Saved predictions for {counted(len(table), 'row')} to {given.out}.")
