"""Exports, changed files and crashes cost no work, and replace no input."""

import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile

import core
from core.formats.native.project import open_document
from core.home import home_folder
from core.samples import sample_path
from gui.shell.app import open_window
from tests.gui.user import User
from tests.support.phantoms import ball, photographed

DISC = ball((40, 50), (20, 25), 12)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for seed, name in enumerate("abc"):
        tifffile.imwrite(tmp_path / "in" / f"{name}.tif", photographed(DISC, 0.03, seed))
    return tmp_path / "in"


def do(user, *steps):
    """A path opens, a number is a row to paint a new object on, and text is keys or a command."""
    for step in steps:
        if isinstance(step, int):
            user.session.select(())
            user.segment.tools["Brush"].trigger()
            user.drag([(step, 10), (step, 40)])
        elif not isinstance(step, str):
            user.window.open_path(step)
        else:
            user.key(step) if step.startswith("Ctrl") else user.command(step)
        user.settle()


def count(user):
    return len(user.session.document.objects)


def set_size(user, *spacing):
    document = user.session.document
    document.set_attributes("Pixel size", image=document.image.with_spacing(spacing, "µm"))


def test_a_case_keeps_what_was_exported_or_saved_elsewhere(user, answers, folder, tmp_path):
    answers += [tmp_path / "labels.png", tmp_path / "copy.contourlab"]
    do(user, folder, 5, "Ctrl+E", "Ctrl+Right", 5, "Ctrl+Shift+S", "Ctrl+Left")
    assert count(user) == 1
    do(user, "Ctrl+Right")
    assert count(user) == 1


def test_reopening_the_open_project_shows_what_was_just_saved(user, answers, folder, tmp_path):
    answers += [tmp_path / "p.contourlab", "Save"]
    do(user, folder / "a.tif", 5, "Ctrl+S", 30, tmp_path / "p.contourlab")
    assert count(user) == 2
    assert user.session.image.source.path == folder / "a.tif"


def test_an_image_that_arrives_during_a_save_does_not_inherit_the_project(
    user, answers, folder, tmp_path
):
    answers += [tmp_path / "a.contourlab", tmp_path / "b.contourlab"]
    do(user, folder / "a.tif", 5)
    user.window.open_path(folder / "b.tif")
    for job in user.window.jobs.running:
        job.wait()
    user.command("Save project")
    user.settle()
    do(user, "Ctrl+S")
    assert [len(open_document(tmp_path / f"{name}.contourlab").objects) for name in "ab"] == [1, 0]


def test_no_input_is_exported_over_after_reopening_and_a_move(user, answers, folder, tmp_path):
    core.save_labels(folder / "mask.tif", DISC)
    answers += [(folder / "mask.tif", "labels of this image"), tmp_path / "p.contourlab"]
    do(user, folder / "a.tif", "Ctrl+O", 2, "Ctrl+S")
    moved = folder.rename(tmp_path / "moved")
    do(user, tmp_path / "p.contourlab")
    for path in (moved / "a.tif", moved / "mask.tif"):
        before = path.read_bytes()
        answers.append(path)
        do(user, "Ctrl+E")
        assert path.read_bytes() == before
        assert "is an input" in user.window.banner.message


@pytest.mark.parametrize(("answer", "objects"), [("Keep the outlines", 1), ("Start again", 0)])
def test_the_user_chooses_when_an_image_has_changed(user, answers, folder, answer, objects):
    do(user, folder, 5, "Ctrl+D")
    (folder / "a.tif").touch()
    do(user, "Ctrl+Left", "Ctrl+Right")  # a new date alone is no question
    tifffile.imwrite(folder / "a.tif", pixels := photographed(DISC, 0.03, 9))
    answers.append(answer)
    do(user, "Ctrl+Left", "Ctrl+Right", "Ctrl+Left")
    assert count(user) == objects
    np.testing.assert_array_equal(user.session.image.pixels, pixels)
    (earlier,) = (folder / "contourlab-projects" / "earlier").iterdir()
    assert len(open_document(earlier).objects) == 1


def test_work_follows_a_renamed_image(user, answers, folder):
    do(user, folder, 5, "Ctrl+Right")
    (folder / "a.tif").rename(folder / "a1.tif")
    answers.append("Move it")
    do(user, folder)
    assert (user.segment.name, count(user)) == ("a1.tif", 1)


def test_the_export_of_all_cases_is_the_present_state(user, answers, folder, tmp_path):
    out = tmp_path / "out"
    answers += [out, out, tmp_path / "all.csv", out]
    do(user, folder, 5, "Ctrl+Right", 5, "Ctrl+Right", 5, "Labels of all cases…", "Skip")
    tifffile.imwrite(folder / "a.tif", DISC.astype(np.uint8))
    do(user, "Labels of all cases…")
    (only,) = out.glob("[!.]*")
    assert only.name.startswith("b")
    assert "a.tif" in user.window.banner.message
    do(user, "Measurements of all cases…")
    assert pd.read_csv(tmp_path / "all.csv")["image"].tolist() == ["b.tif"]
    core.save_labels(only, DISC)
    do(user, "Labels of all cases…")
    np.testing.assert_array_equal(core.open_labels(only), DISC)


def test_a_size_set_by_hand_fills_in_only_where_none_is_stated(user, folder):
    core.save_labels(folder / "b.tif", DISC, like=core.Image(DISC, (2, 2)))
    do(user, folder)
    set_size(user, 0.3, 0.3)
    do(user, "Ctrl+Right")
    assert (user.session.image.spacing, user.session.image.unit) == ((2, 2), "mm")
    do(user, "Ctrl+Right")
    assert (user.session.image.spacing, user.session.image.unit) == ((0.3, 0.3), "µm")
    assert "0.3 × 0.3 µm" in user.window.banner.message
    do(user, "Ctrl+Z")
    assert user.session.image.spacing is None


def test_another_table_is_not_saved_as_that_of_the_cases(user, answers, folder, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{n},{n % 7}\n" for n in range(20)))
    answers.append(tmp_path / "t.contourlab")
    do(user, folder, tmp_path / "t.csv", "Ctrl+S", "Ctrl+S")
    assert (tmp_path / "t.contourlab").exists()
    assert not (folder / "contourlab-projects" / "learn.contourlab").exists()


def test_recovered_work_returns_to_its_case(user, answers, folder):
    do(user, folder, "Ctrl+Right", 5, "Ctrl+S", 30)
    autosave = user.window.features["gui.project"].autosave
    autosave.write_if_due()
    user.settle()
    shutil.copytree(autosave.folder.path, home_folder() / "autosave" / "crashed")
    answers.append("Recover")
    rescuer = User(open_window())
    try:
        rescuer.settle()
        assert (rescuer.segment.case.name, count(rescuer)) == ("b.tif", 2)
        assert rescuer.window.close()
    finally:
        rescuer.window.shut_down()
        rescuer.window.deleteLater()
    saved = open_document(folder / "contourlab-projects" / "cases" / "b.tif.contourlab")
    assert len(saved.objects) == 2


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    real, link = tmp_path / "real.png", tmp_path / "link.png"
    core.save_labels(real, ~DISC)
    real.chmod(0o640)
    link.symlink_to(real)
    core.save_labels(link, DISC)
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    np.testing.assert_array_equal(core.open_labels(real), DISC)


def test_an_image_that_arrives_during_a_save_does_not_go_into_the_case(user, folder, answers):
    do(user, folder, 5)
    study, name = user.segment.case.study, user.segment.case.name
    user.segment.tools["Box"].trigger()
    user.session.select(())
    user.drag([(8, 10), (35, 40)])
    user.window.open_path(sample_path("coins.png"))
    user.window.jobs.running[-1].wait()  # its answer now waits in the window's queue
    answers.append("Discard")
    do(user, "Save project")
    saved = open_document(study.project_path(name))
    assert saved.image.shape == DISC.shape and len(saved.objects) == 2
    assert user.segment.name == "coins.png" and answers == ["Discard"]
