"""Tables as people really save them."""

import pandas as pd
import pytest

import core

CLEAN = "name,size (µm²),count\nann,1250.75,3\nbo,2.5,14\ncy,0.125,7\n"
ROWS = CLEAN.splitlines()


@pytest.fixture
def opened(tmp_path):
    def open_text(text, encoding="utf-8", **choices):
        (tmp_path / "a.csv").write_bytes(text.encode(encoding))
        return core.open_table(tmp_path / "a.csv", **choices)

    return open_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("1250.75", '"1,250.75"'),
        CLEAN.replace("\n", "\r\n"),
        "Results of the second week\n\n" + CLEAN,
        CLEAN.replace("bo,", "\n,,\nbo,"),
        CLEAN.replace("ann,", ",µm²,cells\nann,"),
        CLEAN + "Total,1253.375,24\n",
        "\n".join([ROWS[0] + ",", *ROWS[1:]]),
        "\n".join([ROWS[0], *(row + "," for row in ROWS[1:])]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_it_is_the_same_table(opened, text, encoding):
    expected = {
        "name": ["ann", "bo", "cy"],
        "size (µm²)": [1250.75, 2.5, 0.125],
        "count": [3, 14, 7],
    }
    assert opened(text, encoding).to_dict("list") == expected


def test_one_column(opened):
    assert opened("mean size\n1.5\n2\n").to_dict("list") == {"mean size": [1.5, 2]}


def test_text_is_kept_as_written(opened):
    table = opened("code,pool,size\n007,None,1\n012,NA,NA\n130,big,3\n")
    assert table["code"].tolist() == ["007", "012", "130"]
    assert table["pool"].tolist() == ["None", "NA", "big"]
    assert table["size"].isna().tolist() == [False, True, False]


def test_a_mark_that_nothing_settles_is_a_question(opened):
    text = "name;size\na;1.250\nb;2.500\n"
    with pytest.raises(core.InputError, match=r"1\.250 could have a decimal mark"):
        opened(text)
    assert opened(text, decimal=",")["size"].tolist() == [1250, 2500]
    assert opened(text, decimal=".")["size"].tolist() == [1.25, 2.5]


def test_a_workbook_with_several_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        for name in ("May", "June"):
            pd.DataFrame({name: [1.5, 2], "kind": ["a", "b"]}).to_excel(
                writer, sheet_name=name, index=False, startrow=2
            )
    with pytest.raises(core.InputError, match="May, June"):
        core.open_table(tmp_path / "a.xlsx")
    assert core.open_table(tmp_path / "a.xlsx", sheet="June").to_dict("list")["June"] == [1.5, 2]


def test_a_table_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(core.InputError, match="limit of 1,024 MB"):
        core.open_table(tmp_path / "a.csv")


@pytest.mark.parametrize("heading", ["°C,±", "µm²,é", "Ä,ß", "厚さ,幅"])
def test_valid_utf_8_is_read_as_that(opened, heading):
    assert list(opened(f"{heading}\n1,2\n3,4\n")) == heading.split(",")


@pytest.mark.parametrize("ending", [".csv", ".tsv"])
@pytest.mark.parametrize(
    "columns",
    [
        {"+/-": ["+ve", "-ve", "=A1", "'=A1", "'tis", "@home"], "n": range(6)},
        {"kind": ["a", "b", "c", "Total"], "n": [1, 2, 3, 9]},
        {"dose": ["5%", "10%", "1,250"], "n": [1.125, 2.375, 3.625]},
        {"size": [1.125, None, 2.375]},
        {"400": [1, 2], "500": [3, 4]},
        {"# of  cells": [1, 2], "note": [" a;b;c", 'say "no"\nthen']},
    ],
)
def test_our_own_files_read_back_as_written(tmp_path, ending, columns):
    table = pd.DataFrame(columns)
    core.save_table(tmp_path / f"a{ending}", table)
    pd.testing.assert_frame_equal(core.open_table(tmp_path / f"a{ending}"), table)
