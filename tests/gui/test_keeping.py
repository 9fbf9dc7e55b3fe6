"""Projects, autosave, cases and batches, in the window."""

import random
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import core
from core.formats.native.project import open_document, read_project
from core.home import home_folder
from core.sessions.study_store import DONE, STARTED, TO_DO
from gui.shell.app import open_window
from tests.conftest import ROOT
from tests.gui.lessons import set_parameter
from tests.gui.user import User
from tests.support.fuzzing import EFFORT, damaged_tree
from tests.support.phantoms import ball, photographed
from tests.support.solver_checks import assert_same

SAMPLE = ROOT / "tests" / "fixtures" / "project-1.contourlab"
DISCS = ball((60, 120), (30, 30), 12) | ball((60, 120), (30, 85), 20)
SMALL, LARGE = [(15, 15), (45, 45)], [(7, 62), (53, 108)]
_WORK_AND_WAIT = """
from PySide6.QtWidgets import QApplication
app = QApplication([])
from gui.shell.app import open_window
from tests.gui.user import User
user = User(open_window())
user.segment.tools["Brush"].trigger()
user.drag([(40, 40), (40, 90)])
user.wait_until(user.window.features["gui.project"].autosave.folder.notes)
print(flush=True)
app.exec()
"""


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(("a/2.tif", "a/10.tif", "b/2.tif")):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(tmp_path / "in" / name, photographed(DISCS, 0.03, seed))
    return tmp_path / "in"


@pytest.fixture
def other_user(window):
    opened = []

    def open_another():
        opened.append(open_window())
        return User(opened[-1])

    yield open_another
    for each in opened:
        each.shut_down()
        each.deleteLater()


def do(user, *steps):
    """Each step is a path to open, some keys, or the corners of a box to accept."""
    for step in steps:
        if isinstance(step, list):
            user.drag(step)
            do(user, "Return")
        elif isinstance(step, str):
            user.key(step)
        else:
            user.window.open_path(step)
        user.settle()


def test_both_workspaces_come_back_after_the_source_has_gone(user, answers, folder, tmp_path):
    do(user, folder / "a/2.tif", SMALL)
    user.choose_method("geodesic")
    user.settle()
    set_parameter(user, "sigma", 2)
    user.drag(LARGE)
    user.settle()
    do(user, "Ctrl+2")
    learn = user.window.front
    learn.player.seek(20)
    set_parameter(user, "learning_rate", 0.003)
    do(user, ".", ".")
    before = {key: each.snapshot() for key, each in user.window.workspaces.items()}
    answers.append(tmp_path / "a.contourlab")
    do(user, "Ctrl+S")
    assert not user.window.isWindowModified()
    (folder / "a/2.tif").unlink()
    user.choose(learn.data_panel.source, "and")
    do(user, folder / "b/2.tif", tmp_path / "a.contourlab")
    assert_same({key: each.snapshot() for key, each in user.window.workspaces.items()}, before)
    assert learn.player.frame.step == 22


def test_the_project_of_version_1_opens_whole(user):
    do(user, SAMPLE)
    document, learn = user.session.document, user.window.workspaces["learn"]
    assert [(i.name, i.category, i.locked) for i in document.objects.values()] == [
        ("=1+1", "small", True),
        ("Object 2", "large", False),
    ]  # its waiting box lies on blank background, where the snake closes to nothing
    assert (document.image.spacing, document.image.unit) == ((0.5, 0.25), "µm")
    assert np.count_nonzero(np.isin(document.labels, (1, 2))) == np.count_nonzero(DISCS)
    assert (user.session.method, user.session.settings["snake"], len(user.session.seeds)) == (
        "snake",
        {"alpha": 1},
        1,
    )
    assert learn.session.task.table["class"].tolist() == ["small", "large"]
    stored = read_project(SAMPLE).workspaces["learn"]["model"]["layers"]
    np.testing.assert_allclose(learn.model.weights, np.ravel(stored), atol=1e-6)


@pytest.mark.parametrize("key", ["segment", "learn"])
def test_a_damaged_snapshot_is_taken_up_or_refused(user, key):
    snapshot, chance, refusals = read_project(SAMPLE).workspaces[key], random.Random(0), 0
    for _ in range(60 * EFFORT):
        try:
            user.window.show_workspace(key).restore(damaged_tree(snapshot, chance))
        except core.InputError:
            refusals += 1
        user.window.front.player.hurry()
        user.settle()
    assert refusals


def test_saving_after_another_image_does_not_replace_the_last_project(
    user, answers, folder, tmp_path
):
    answers += [tmp_path / "first.contourlab", tmp_path / "second.contourlab"]
    do(user, folder / "a/2.tif", SMALL, "Ctrl+S", folder / "b/2.tif", SMALL, LARGE, "Ctrl+S")
    assert [
        len(open_document(tmp_path / f"{n}.contourlab").objects) for n in ("first", "second")
    ] == [1, 2]


def test_two_windows_do_not_overwrite_each_other(user, other_user, answers, folder, tmp_path):
    path = tmp_path / "a.contourlab"
    answers.append(path)
    do(user, folder / "a/2.tif", SMALL, "Ctrl+S")
    second = other_user()
    do(second, path)
    second.session.select([1])
    second.command("Delete")
    second.command("Save project")
    user.window.activateWindow()
    answers += ["Save under another name", tmp_path / "b.contourlab"]
    user.command("Save project")
    assert not open_document(path).objects
    assert open_document(tmp_path / "b.contourlab").objects


def test_work_is_offered_back_after_a_kill(other_user, user, answers):
    user.settle()
    with subprocess.Popen(
        [sys.executable, "-c", _WORK_AND_WAIT], cwd=ROOT, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline()
        other_user().settle()  # which asks nothing, while the work's own window lives
        child.kill()
    answers.append("Recover")
    rescuer = other_user()
    rescuer.settle()
    assert rescuer.session.document.labels[40, 40:90].all()
    assert rescuer.segment.unsaved
    rescuer.window.shut_down()
    assert not list((home_folder() / "autosave").iterdir())


def test_cases_are_saved_on_the_way_and_go_to_learn_together(user, answers, folder):
    def outline_and_classify():
        for label, (box, name) in enumerate(((SMALL, "small"), (LARGE, "large")), 1):
            do(user, box)
            user.session.select([label])
            user.type_into(user.segment.features["gui.segment.objects"].panel.class_name, name)

    cases = user.window.features["gui.project"].cases
    do(user, folder)
    user.choose_method("chan-vese")
    user.segment.canvas.set_display(user.segment.canvas.display.with_levels([0], (0.2, 0.6)))
    outline_and_classify()
    do(user, "Ctrl+D")
    assert (user.segment.name, user.session.method) == ("a/10.tif", "chan-vese")
    assert user.segment.canvas.display.levels == ((0.2, 0.6),)
    outline_and_classify()
    do(user, "Ctrl+Right")
    assert cases.list.statuses() == {"a/2.tif": DONE, "a/10.tif": STARTED, "b/2.tif": TO_DO}
    do(user, SMALL, LARGE)
    answers.append(folder)
    user.command("Labels of all cases…")
    user.settle()
    exported = core.open_labels(folder / "labels" / "b" / "2.png")
    np.testing.assert_array_equal(exported, user.session.document.labels)
    user.command("Send all cases to Learn")
    user.settle()
    learn = user.window.front
    assert (len(learn.session.task.table), learn.session.task.groups) == (6, "image")
    do(user, "Ctrl+K")
    assert [info.category for info in user.session.document.objects.values()] == ["small", "large"]
    do(user, "Ctrl+2")
    view = learn.panes[0].view
    user.click_widget(view.plot.viewport(), view.points.on_screen(view.points.places[1]))
    user.settle()
    assert (user.segment.name[0], user.session.selected) == ("a", {2})


def test_a_batch_runs_from_the_window_and_its_recipe_from_a_file(user, answers, folder, tmp_path):
    do(user, folder / "a/2.tif", LARGE, "Ctrl+B")
    dialog = user.window.features["gui.project"].batches.dialog
    dialog.inputs.setText(str(folder))
    dialog.out.setText(str(tmp_path / "out"))
    answers.append(tmp_path / "recipe.json")
    for button in (dialog.save, dialog.start):
        user.press(button)
        user.settle()
    assert "Found 3 objects in 3 images" in dialog.log.toPlainText()
    found = core.open_labels(tmp_path / "out" / "labels" / "a" / "2.tif.labels.png")
    np.testing.assert_array_equal(found, user.session.document.labels)
    again = core.run_batch(tmp_path / "recipe.json", folder, tmp_path / "out")
    assert all(outcome.reused for outcome in again.outcomes)
