import zipfile

import numpy as np
import pandas as pd
import pytest

from core import InputError, save_table

NAMES = ["=1+1", "{=1+1}", "@SUM(A1)", "-2+3", "\t=1", "-1", 'a,"b"\nc']
TABLE = pd.DataFrame({"=name": NAMES, "area (µm²)": [-0.1, 1 / 3, np.nan, 4, 5, 6, 7]})


@pytest.mark.parametrize(("ending", "separator"), [(".csv", ","), (".TSV", "\t")])
def test_text_files_hold_no_formula_and_every_digit(tmp_path, ending, separator):
    save_table(tmp_path / f"t{ending}", TABLE)
    read = pd.read_csv(tmp_path / f"t{ending}", sep=separator)
    assert read["'=name"].tolist() == [
        *("'=1+1", "{=1+1}", "'@SUM(A1)", "'-2+3", "'\t=1"),
        *NAMES[5:],
    ]
    assert read["area (µm²)"].equals(TABLE["area (µm²)"])


def test_a_workbook_holds_text_as_it_was_typed(tmp_path):
    save_table(tmp_path / "t.xlsx", TABLE)
    pd.testing.assert_frame_equal(pd.read_excel(tmp_path / "t.xlsx", engine="calamine"), TABLE)
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")


def test_a_refused_table_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "t.xlsx"
    path.write_text("earlier")
    with pytest.raises(InputError, match="at most"):
        save_table(path, pd.DataFrame({"n": range(2**20)}))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["t.png", "missing/t.csv", "missing/t.xlsx"])
def test_a_bad_path_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"):
        save_table(tmp_path / name, TABLE)
