"""A study's cases keep their meaning while its table, its statuses and its folder change."""

import json
import shutil

import numpy as np
import PIL.Image
import pytest
import tifffile
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import core
from core.document.combining import Combination, combined
from gui.segment.objects.listing import NAME
from gui.segment.objects.measuring import MeasurementsPanel
from gui.segment.objects.naming import EVERY_CASE, MAKE_LABEL, ONLY_THIS
from tests.support.phantoms import ball, photographed

SHAPE = (60, 120)
MASK = (ball(SHAPE, (30, 30), 12) + 2 * ball(SHAPE, (30, 85), 20)).astype(np.uint8)
SMALL, LARGE = [(15, 15), (45, 45)], [(7, 62), (53, 108)]


def open_cases(user, folder, mask=None, labels=None):
    folder.mkdir()
    for seed, name in enumerate("ab"):
        grey = (photographed(MASK > 0, 0.03, seed).clip(0, 1) * 255).astype(np.uint8)
        PIL.Image.fromarray(np.stack([grey, grey, grey | 1], -1)).save(folder / f"{name}.png")
        if mask is not None:
            tifffile.imwrite(folder / f"{name}_mask.tif", mask)
    if labels:
        (folder / "dataset.json").write_text(json.dumps({"labels": labels}))
    user.window.open_path(folder)
    user.settle()
    return core.open_study(folder)


def do(user, *steps):
    """A list is a box to draw, text is keys, and a function changes the label table."""
    for step in steps:
        if callable(step):
            user.session.set_table(step(user.session.document.table))
        else:
            user.drag(step) if isinstance(step, list) else user.key(step)
        user.settle()


def discs(document):
    return [(n, document.objects[n].name) for n in document.labels[30, [30, 85]].tolist()]


def test_masks_that_were_never_opened_follow_the_table(user, tmp_path):
    study = open_cases(user, tmp_path / "in", MASK, {"cyst": 1, "liver": 2})
    do(user, lambda table: table.renumbered(1, 2), lambda table: table.with_changed(2, name="mass"))
    assert discs(study.document("b.png")) == [(2, "mass"), (1, "liver")]
    assert discs(user.session.document) == [(2, "mass"), (1, "liver")]
    assert (core.compare_study(study.path, labels=None, reference=study.path).cases.Dice == 1).all()
    do(user, lambda table: table.without(1), lambda table: table.with_new("spleen", number=1))
    assert "spleen" not in dict(discs(study.document("b.png"))).values()
    do(user, *["Ctrl+Z"] * 4)
    assert discs(study.document("b.png")) == [(1, "cyst"), (2, "liver")]


def test_a_new_number_joins_no_objects_and_an_empty_label_finds_its_own(user, tmp_path):
    study = open_cases(user, tmp_path / "in", MASK * 4 - 3 * (MASK > 0).astype(np.uint8))  # 1 and 5
    do(user, lambda table: table.with_new("cyst"), lambda table: table.renumbered(1, 5))
    for document in (user.session.document, study.document("b.png")):
        assert discs(document) == [(5, "cyst"), (6, "Object 6")]
    do(user, "Ctrl+Z", lambda table: table.with_new("liver"), lambda table: table.renumbered(2, 5))
    for document in (user.session.document, study.document("b.png")):
        assert discs(document) == [(1, "cyst"), (5, "liver")]


def test_labels_from_another_window_outlast_an_edit_in_this_one(user, tmp_path):
    study = open_cases(user, tmp_path / "in")
    do(user, lambda table: table.with_new("liver"))
    study.change(table=study.table.with_changed(1, name="hepar").with_new("kidney"))
    do(user, lambda table: table.with_new("spleen"))
    assert study.table.names == {1: "hepar", 2: "spleen", 3: "kidney"}


def test_one_outline_is_work_that_takes_back_a_skip_and_can_be_undone_later(
    user, tmp_path, answers
):
    study = open_cases(user, tmp_path / "in")
    answers.append("Done, with nothing")
    user.command("Skip")
    user.settle()
    do(user, "Ctrl+Left")
    user.drag(SMALL)
    do(user, "Ctrl+Right", SMALL, "Escape", "Ctrl+D")
    assert study.statuses() == {"a.png": "Started", "b.png": "Done"}
    assert [len(study.document(name).objects) for name in study.names] == [1, 0]
    do(user, "Ctrl+Left", "Ctrl+Z")
    assert (user.segment.hint, user.session.document.objects) == ("Undid: box (Object 1).", {})


def test_a_combination_that_made_a_label_can_be_undone_after_a_change_of_case(user, tmp_path):
    study = open_cases(user, tmp_path / "in")
    do(user, lambda table: table.with_new("cell"))
    user.session.choose_label(1)
    do(user, SMALL, "Return")
    user.segment.commit(combined(user.session.document, Combination("halo", 1, margin=3))[0])
    do(user, "Ctrl+Right", lambda table: table.with_new("other"), "Ctrl+Left", "Ctrl+Z")
    assert list(user.session.document.objects) == [1]
    do(user, "Ctrl+Z")
    assert not user.session.document.objects
    assert list(study.table.names.values()) == ["cell", "halo", "other"]


def test_a_copy_of_a_folder_keeps_a_case_whose_stains_were_separated(user, tmp_path):
    study = open_cases(user, tmp_path / "in")
    do(user, SMALL, "Return")
    user.command("Separate the stains")
    user.settle()
    do(user, "Ctrl+D")
    copy = shutil.copytree(study.path, tmp_path / "copy", copy_function=shutil.copy)
    assert core.export_study(core.open_study(copy), tmp_path / "out").count == 1
    shutil.copy(copy / "b.png", copy / "a.png")
    with pytest.raises(core.InputError, match="image has changed"):
        core.export_study(core.open_study(copy), tmp_path / "out")


@pytest.mark.parametrize("top", [2, 255, 65535])
def test_a_mask_that_was_scaled_to_fractions_keeps_its_objects(tmp_path, top):
    tifffile.imwrite(tmp_path / "mask.tif", (MASK / top).astype(np.float32))
    np.testing.assert_array_equal(core.open_labels(tmp_path / "mask.tif"), MASK)


def test_a_batch_gives_the_labels_that_the_window_gave(user, tmp_path):
    open_cases(user, tmp_path / "in", labels={"liver": 1, "cyst": 4})
    do(user, "4", SMALL, "N", "0", [(7, 62), (53, 108)], "Return", "1", "Ctrl+B")
    dialog = user.window.features["gui.project"].batches.dialog
    dialog.out.setText(str(tmp_path / "out"))
    user.press(dialog.start)
    user.settle()
    labels = core.open_labels(tmp_path / "out" / "labels" / "a.png.labels.png")
    assert labels[30, [30, 85]].tolist() == [n for n, _ in discs(user.session.document)]
    assert (
        core.open_table(tmp_path / "out" / "measurements.csv")["name"].tolist().count("cyst") == 2
    )


def test_an_export_that_became_a_mask_is_not_replaced(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a", "a_mask", "b"):
        PIL.Image.fromarray(MASK).save(tmp_path / "in" / f"{name}.png")
    study = core.open_study(tmp_path / "in")
    core.export_study(study, tmp_path / "out")
    with pytest.raises(core.InputError, match="inputs of the study"):
        core.export_study(study.with_mask("b.png", tmp_path / "out" / "a.png"), tmp_path / "out")


def test_undo_follows_a_swap_and_a_new_name_from_another_case(user, tmp_path):
    open_cases(user, tmp_path / "in", MASK, {"cyst": 1, "liver": 2})
    user.session.select([1])
    do(user, "Del", "Ctrl+Right", lambda table: table.renumbered(1, 2))
    do(user, lambda table: table.with_changed(2, name="mass"), "Ctrl+Left", "Ctrl+Z")
    assert discs(user.session.document) == [(2, "mass"), (1, "liver")]
    np.testing.assert_array_equal(user.session.document.labels == 2, MASK == 1)


def test_the_objects_of_a_removed_label_keep_its_name_in_a_mask(user, tmp_path):
    study = open_cases(user, tmp_path / "in", MASK, {"cyst": 1, "liver": 2})
    do(user, lambda table: table.without(1))
    assert discs(study.document("b.png")) == [(1, "cyst"), (2, "liver")]


def test_an_object_under_the_wrong_label_is_given_another(user, tmp_path):
    open_cases(user, tmp_path / "in", MASK % 2, {"cyst": 1, "liver": 2})
    user.session.select([1])
    do(user, "Shift+L")
    QTest.keyClick(QApplication.activePopupWidget(), "2")
    user.settle()
    np.testing.assert_array_equal(user.session.document.labels == 2, MASK == 1)


def test_a_label_that_is_painted_inside_another_leaves_that_whole(user, tmp_path):
    open_cases(user, tmp_path / "in", MASK, {"cyst": 1, "liver": 2, "tumour": 3})
    do(user, "3", "D", [(30, 83), (30, 87)])
    document = user.session.document
    assert (document.objects[3].layer, document.layer(0).tolist()) == (1, MASK.tolist())


def test_a_second_ctrl_d_does_not_finish_an_empty_case(user, tmp_path, answers):
    study = open_cases(user, tmp_path / "in")
    answers.append("Cancel")
    do(user, SMALL, "Ctrl+D", "Ctrl+D")
    assert (study.statuses(), answers) == ({"a.png": "Done", "b.png": "To do"}, [])


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_study_that_is_renamed_while_open_is_followed(user, tmp_path, is_replaced):
    open_cases(user, tmp_path / "in")
    do(user, SMALL, "Ctrl+S", [(5, 60), (55, 110)])
    (tmp_path / "in").rename(tmp_path / "trial")
    if is_replaced:
        (tmp_path / "in").mkdir()
    do(user, "Ctrl+D")
    assert len(core.open_study(tmp_path / "trial").document("a.png").objects) == 2
    assert user.segment.case.name == "b.png"
    assert not list(tmp_path.glob("in/*"))


def test_a_study_that_has_moved_away_is_not_made_again(user, tmp_path):
    open_cases(user, tmp_path / "in")
    (tmp_path / "far").mkdir()
    (tmp_path / "in").rename(tmp_path / "far" / "in")
    do(user, SMALL, "Ctrl+S")
    assert "has moved" in user.window.banner.message
    assert user.segment.unsaved
    assert not (tmp_path / "in").exists()


@pytest.mark.parametrize(("answer", "count"), [("Open the new mask", 1), ("Keep my work", 2)])
def test_a_mask_that_was_corrected_on_disk_is_noticed(user, tmp_path, answers, answer, count):
    study = open_cases(user, tmp_path / "in", MASK, {"cyst": 1, "liver": 2})
    do(user, "Ctrl+D")
    tifffile.imwrite(tmp_path / "in" / "a_mask.tif", MASK % 2)
    export = core.export_study(study, tmp_path / "out")
    assert (export.count, "a.png. The mask has changed" in export.notes[0]) == (1, True)
    answers.append(answer)
    do(user, "Ctrl+Left", "Ctrl+Right")
    assert core.export_study(study, tmp_path / "out").count == 2
    assert core.open_labels(tmp_path / "out" / "a.png").max() == count


def test_what_the_masks_hold_is_shown_and_can_be_changed(user, tmp_path):
    study = open_cases(user, tmp_path / "in", MASK, {"cell": 1})
    numbers = user.window.features["gui.project"].cases.list.numbers
    assert (numbers.isVisible(), numbers.currentText()) == (True, "Masks hold classes")
    user.choose(numbers, "counted")
    user.settle()
    for document in (user.session.document, study.document("b.png")):
        assert {info.name for info in document.objects.values()} == {"Object 2", "Object 3"}


def test_a_mask_of_two_values_that_was_saved_follows_the_first_label_too(user, tmp_path):
    study = open_cases(user, tmp_path / "in", 128 * (MASK % 2))
    do(user, "Ctrl+D", lambda table: table.with_new("cyst"), "Ctrl+Left")
    for document in (user.session.document, study.document("b.png")):
        assert {n: info.name for n, info in document.objects.items()} == {1: "cyst"}


def type_name(user, column, text):
    rows = user.segment.features["gui.segment.objects"].panel.rows
    rows.setData(rows.index(rows.row_of(user.session.document.labels[30, column]), NAME), text)
    user.settle()


@pytest.mark.parametrize("names_at_once", [True, False])
def test_names_typed_in_any_order_have_one_number(user, answers, tmp_path, names_at_once):
    study = open_cases(user, tmp_path / "in")
    organs = [("cyst", SMALL, 30), ("liver", LARGE, 85)]
    answers += [MAKE_LABEL] * 2
    for order in (organs, organs[::-1]):
        for text, box, column in order:
            do(user, box)
            if names_at_once:
                type_name(user, column, text)
            do(user, "Return")
        for text, _, column in [] if names_at_once else order:
            type_name(user, column, text)
        do(user, "Ctrl+D")
    study = core.open_study(study.path)
    for case in study.names:
        assert discs(study.document(case)) == [(1, "cyst"), (2, "liver")]
    assert study.table.names == {1: "cyst", 2: "liver"}


def test_a_counted_object_has_a_name_alone_and_a_locked_one_takes_a_label(user, answers, tmp_path):
    open_cases(user, tmp_path / "in")
    do(user, SMALL, "Return", LARGE, "Return")
    answers += [ONLY_THIS, MAKE_LABEL]
    type_name(user, 30, "odd one")
    assert not user.session.document.table.labels
    user.segment.features["gui.segment.objects"].panel.rows.change([2], "Lock", locked=True)
    type_name(user, 85, "liver")
    assert discs(user.session.document) == [(3, "odd one"), (1, "liver")]
    do(user, "Ctrl+Z")
    assert discs(user.session.document) == [(1, "odd one"), (2, "Object 2")]


@pytest.mark.parametrize(
    ("answer", "here", "there"),
    [(EVERY_CASE, (2, "mass"), "mass"), (ONLY_THIS, (3, "mass"), "liver")],
)
def test_a_new_name_reaches_other_cases_only_if_asked(user, answers, tmp_path, answer, here, there):
    study = open_cases(user, tmp_path / "in", MASK, {"cyst": 1, "liver": 2})
    answers += [answer]
    type_name(user, 85, "mass")
    assert discs(user.session.document)[1] == here
    assert discs(study.document("b.png"))[1] == (2, there)


def test_the_measurements_stay_from_case_to_case_and_no_further(user, tmp_path):
    open_cases(user, tmp_path / "in")
    do(user, SMALL, "Return", "Ctrl+M")
    panel = user.window.findChild(MeasurementsPanel)
    user.press(panel.summary)
    do(user, "Ctrl+D")
    assert user.segment.name == "b.png" and panel.isVisible() and panel.summary.isChecked()
    open_cases(user, tmp_path / "other")
    assert not panel.isVisible() and not panel.summary.isChecked()
