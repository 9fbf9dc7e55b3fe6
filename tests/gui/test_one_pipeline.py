"""The window, a batch and the command line give one table of a study."""

import pandas as pd
import pytest

import core
from main import main
from tests.gui.plates import recipe_in_the_window, run_in_the_dialog
from tests.support.batches import run_in_process
from tests.support.plates import write_plate


def press(user, *keys):
    for each in keys:
        user.key(each)
        user.settle()


@pytest.fixture
def plate(user, tmp_path, monkeypatch):
    """The first well is corrected and done, the second started, the third skipped."""
    run_in_process(monkeypatch)
    write_plate(tmp_path / "plate", [0.5, 0.3, 0.1, 1], count=20)
    recipe_in_the_window(user, tmp_path / "plate", 20).close()
    user.window.activateWindow()
    user.session.select(sorted(user.session.document.objects)[:4])
    press(user, "Del", "Ctrl+D", "Ctrl+F", "Ctrl+Return")
    user.session.select([1, 2])
    press(user, "Del", "Ctrl+Right")
    user.command("Skip")
    user.settle()
    return tmp_path / "plate"


def test_corrected_work_wins_in_every_table(user, plate, tmp_path, answers):
    press(user, "Ctrl+B")
    run_in_the_dialog(user, user.window.features["gui.project"].batches.dialog, tmp_path / "out")
    summary = core.open_table(tmp_path / "out" / "summary.csv")
    assert summary[["image", "status", "objects"]].to_numpy().tolist() == [
        ["A01.tif", "done", 16],
        ["A02.tif", "started", 18],
        ["A04.tif", "proposed", 20],
    ]
    assert main(["study", str(plate), "--batch", str(tmp_path / "again")]) == 0
    wells = [str(path) for path in sorted(plate.glob("*.tif"))]
    used = str(tmp_path / "out" / "recipe-used.json")
    assert main(["batch", used, *wells, "--out", str(tmp_path / "files")]) == 0
    for what, flags in (("Measurements", []), ("Summary", ["--summary"])):
        name = f"{what.lower()}.csv"
        answers.append(tmp_path / "window.csv")
        user.command(f"{what} of all cases…")
        user.settle()
        assert main(["study", str(plate), "--measure", str(tmp_path / name), *flags]) == 0
        assert (tmp_path / name).read_bytes() == (tmp_path / "window.csv").read_bytes()
        for other in ("again", "files"):
            assert (tmp_path / other / name).read_bytes() == (tmp_path / "out" / name).read_bytes()
        batch = core.open_table(tmp_path / "out" / name).query("status != 'proposed'")
        pd.testing.assert_frame_equal(batch, core.open_table(tmp_path / name))


def test_a_new_gate_holds_in_the_cases_that_were_done_before(user, plate):
    (gate,) = user.session.analysis.gates
    moved = user.session.analysis.with_gate(type(gate)({"mean marker": (0, None)}, gate.name))
    user.session.choose_analysis(gates=moved.gates)
    study = core.open_study(plate)
    assert core.measure_study(study, summary=True)["count positive"].tolist() == [16, 18]
    press(user, *["Ctrl+Left"] * 3)
    assert {info.category for info in user.session.document.objects.values()} == {"positive"}
    assert not user.segment.unsaved


@pytest.mark.parametrize(
    ("answer", "scale"), [("Correct it in all cases", 0.5), ("It is right for them", 5)]
)
def test_a_pixel_size_reaches_the_cases_that_were_saved(user, plate, answers, answer, scale):
    def set_size(length):
        user.session.set_image("Pixel size", user.session.image.with_spacing((length,) * 2, "µm"))

    study = core.open_study(plate)
    in_pixels = core.measure_study(study).groupby("image")["area (px²)"].sum()
    press(user, *["Ctrl+Left"] * 3)
    set_size(5)
    press(user, "Ctrl+Right")
    assert user.session.image.spacing == (5, 5)
    answers.append(answer)
    set_size(0.5)
    press(user, "Ctrl+S")
    areas = core.measure_study(study).groupby("image")["area (µm²)"].sum()
    assert (areas / in_pixels).tolist() == pytest.approx([scale**2, 0.25])
