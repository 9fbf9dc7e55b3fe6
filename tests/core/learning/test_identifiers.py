import numpy as np
import pandas as pd
import pytest

import core
import main
from core.formats.native.lesson import Lesson, open_lesson, save_lesson
from core.learning.columns import default_features
from core.learning.task import Task

SURNAMES = [first + last for first in "BCDFGHKL" for last in ("ane", "ott", "ill", "ump", "erry")]
PEOPLE = np.repeat(np.arange(40), 3)


def visits(heading, values):
    """Three rows a patient, and an outcome that is pure chance."""
    random = np.random.default_rng(0)
    outcome = random.choice(["well", "ill"], 40)[PEOPLE]
    sizes = random.normal(size=120)
    return pd.DataFrame({heading: np.array(values)[PEOPLE], "size": sizes, "outcome": outcome})


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Patient name", SURNAMES),
        ("Patient's last name", SURNAMES),
        ("USUBJID", range(3, 123, 3)),
        ("Unit No", range(3, 123, 3)),
        ("PatientID", range(40)),
        ("subject", range(7, 87, 2)),
        ("Record no.", range(500, 620, 3)),
        ("Hospital #", range(500, 620, 3)),
        ("column 1", range(40)),
        ("Unnamed: 0", SURNAMES),
        ("wer", [f"{name}, Ann" for name in SURNAMES]),
        ("Akte", range(481_003, 489_003, 200)),
        ("ref", [f"H{n:04}" for n in range(40)]),
    ],
)
def test_a_repeated_identifier_is_no_feature_and_makes_the_groups(heading, values):
    table = visits(heading, list(values)).sample(frac=1, random_state=0)
    task = Task.from_table(table, "visits")
    assert (task.features, task.groups) == (("size",), heading)
    assert pd.Series(task.parts).groupby(task.table[heading]).nunique().max() == 1


def test_chance_cross_validates_as_chance():
    table = visits("who", SURNAMES)
    result = core.cross_validate(table, "outcome")
    assert result.groups == "who"
    assert result.scores["accuracy"].mean() < 0.7
    assert core.cross_validate(table, "outcome", groups=False).groups is None


def test_a_few_people_with_many_rows_are_known_by_their_constant_outcome():
    table = pd.concat([visits("x", SURNAMES)[:36]] * 8).sample(frac=1, random_state=0)
    table["size"] = np.random.default_rng(0).normal(size=len(table))
    assert Task.from_table(table, "cells").groups == "x"


@pytest.mark.parametrize("heading", ["column 1", "S.No", "Lfd. Nr.", "position"])
def test_a_row_number_is_no_feature(heading):
    table = visits("x", range(40)).drop(columns="x")
    table.insert(0, heading, range(1, 121))
    assert default_features(table, "outcome") == ["size"]


def test_measurements_and_categories_stay_features():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "day": range(200),
            "lipid": random.integers(100, 300, 200),
            "platelets": random.integers(150_000, 450_000, 200),
            "copy number": random.integers(0, 6, 200),
            "patient": random.choice(["yes", "no"], 200),
            "drug name": random.choice(["Aspirin", "Placebo", "Vitamin D"], 200),
            "stage": random.choice(["T1", "T2", "T3", "T4"], 200),
            "band": random.choice([f"{n}0-{n}9" for n in range(1, 10)], 200),
        }
    )
    assert default_features(table) == list(table)


def test_a_lesson_holds_no_name_and_has_the_same_split(tmp_path):
    task = Task.from_table(visits("name", SURNAMES).assign(born="1961-04-12"), "visits")
    save_lesson(tmp_path / "a.lesson", Lesson("A", "learn", (), {"question": task.tree}))
    for text in (str(task.tree), (tmp_path / "a.lesson").read_text()):
        assert SURNAMES[7] not in text
        assert "1961-04" not in text
    again = Task.from_tree(open_lesson(tmp_path / "a.lesson").setup["question"])
    np.testing.assert_array_equal(again.parts, task.parts)


def test_predictions_name_nobody_unless_asked(tmp_path):
    table = visits("name", SURNAMES).assign(**{"sample id": range(900, 1020)})
    source, model, out = (str(tmp_path / name) for name in ("a.csv", "m.json", "out.csv"))
    core.save_table(source, table)
    main.main(["train", source, "--target", "outcome", "--folds", "3", "--out", model])
    main.main(["predict", model, source, "--out", out])
    assert SURNAMES[7] not in (tmp_path / "m.json").read_text()
    assert core.open_table(out)["name"][[0, 2, 3]].tolist() == ["#1", "#1", "#2"]
    assert core.open_table(out)["sample id"].equals(table["sample id"])
    main.main(["predict", model, source, "--out", str(tmp_path / "b.csv"), "--keep-identifiers"])
    assert core.open_table(tmp_path / "b.csv")["name"].equals(table["name"])
