"""Gates, plates, taught classes and tracks, in the window."""

from collections import Counter

import numpy as np
import pytest

import core
from core.imaging.boxes import Patch
from tests.gui.plates import drag_threshold, open_gates, recipe_in_the_window, run_in_the_dialog
from tests.gui.user import SHIFT
from tests.support.batches import run_in_process
from tests.support.films import film, scrambled
from tests.support.plates import well, write_plate


def show_objects(user, image, labels):
    user.show(image)
    user.session.document.edit("Import", Patch((0,) * labels.ndim, labels))


def members(user, name):
    return {n for n, info in user.session.document.objects.items() if info.category == name}


def test_a_recipe_from_the_window_counts_a_plate(user, tmp_path, monkeypatch):
    run_in_process(monkeypatch)
    truth = write_plate(tmp_path / "plate", [0.5, 0.1, 1], count=20)
    dialog = recipe_in_the_window(user, tmp_path / "plate" / "A01.tif", 20)
    run_in_the_dialog(user, dialog, tmp_path / "out")
    summary = core.open_table(tmp_path / "out" / "summary.csv")
    assert summary["share positive (%)"].tolist() == pytest.approx([*truth.values()], abs=3)
    assert not dialog.plot.pixmap().isNull()


def test_a_dragged_range_selects_and_drops_and_undo_takes_its_gate_back(user):
    pixels, labels, positive = well(0.3, 20)
    show_objects(user, core.Image(pixels, channels=True), labels)
    panel = open_gates(user)
    drag_threshold(user, panel, 620)
    user.wait_until(lambda: user.session.selected == positive, 5)
    user.press(panel.drop)
    user.settle()
    assert user.session.document.objects.keys() == set(range(1, 21)) - positive
    saved, gates = user.segment.snapshot(), user.session.analysis.gates
    user.key("Ctrl+Z")
    assert (len(user.session.document.objects), user.session.analysis.gates) == (20, ())
    user.segment.restore(saved)
    user.settle()
    assert (user.session.analysis.gates, panel.steps.count()) == (gates, 1)


@pytest.mark.parametrize("by_learn", [False, True])
def test_four_examples_of_each_class_are_enough(user, by_learn):
    pixels, labels, positive = well(0.2, 50)
    show_objects(user, core.Image(pixels, channels=True), labels)
    editing = user.segment.features["gui.segment.objects"].editing
    editing.set_class(sorted(positive)[:4], "on")
    editing.set_class(sorted(set(range(1, 51)) - positive)[:4], "off")
    for keys in ["Ctrl+L"] * by_learn + ["Ctrl+K"]:
        user.key(keys)
        user.settle()
    assert (members(user, "on"), len(members(user, "off"))) == (positive, 40)
    assert [*user.session.analysis.gates[0].where] == ["mean channel 2"]


def test_teaching_two_classes_makes_objects_of_each(user):
    classes = np.zeros((90, 120), np.uint8)
    classes[10:40, 10:50] = classes[55:80, 10:50] = 1
    classes[10:80, 70:110] = 2
    noise = np.random.default_rng(0).normal(0, 8, (*classes.shape, 3))
    user.show(core.Image(200 - 90 * np.eye(3)[classes] + noise, channels=True))
    panel = user.segment.features["gui.segment.assist"].from_strokes
    user.key("T")
    user.drag([(20, 20), (30, 40)])
    user.drag([(5, 60), (85, 60)], modifiers=SHIFT)
    user.press(panel.add_button)
    user.drag([(20, 80), (70, 100)])
    user.segment.restore(user.segment.snapshot())
    user.settle()
    assert panel.shares["class 2"] == pytest.approx(100 * np.mean(classes == 2), abs=2)
    user.key("Ctrl+Return")
    user.settle()
    found = Counter(info.category for info in user.session.document.objects.values())
    assert found == {"object": 2, "class 2": 1}


def test_tracks_are_linked_cut_joined_and_saved(user):
    truth, parents = film(6, 12, dividing=0.06)
    show_objects(user, core.Image(truth, frames=True), scrambled(truth))
    user.command("Link over time")
    user.settle()
    linked = user.session.document.labels.copy()
    user.segment.restore(user.segment.snapshot())
    user.settle()
    document = user.session.document
    assert sum(bool(info.parent) for info in document.objects.values()) == len(parents) > 0
    label = next(n for n in document.objects if (linked[[0, -1]] == n).any(axis=(1, 2)).all())
    user.session.select([label])
    user.key("Shift+X")
    user.settle()
    assert len(document.objects) == truth.max() + 1
    user.session.select([label, max(document.objects)])
    user.key("Shift+J")
    user.settle()
    np.testing.assert_array_equal(document.labels, linked)
    user.key("Ctrl+Z")
    assert len(document.objects) == truth.max() + 1


def test_classes_from_a_gate_follow_an_edit_and_its_undo_into_an_export(user, answers, tmp_path):
    pixels, labels, positive = well(0.3, 20)
    show_objects(user, core.Image(pixels, channels=True), labels)
    panel = open_gates(user)
    drag_threshold(user, panel, 620)
    user.press(panel.classify)
    user.settle()
    user.segment.docks.close("Measurements")
    user.session.select([cell := min(positive)])
    user.segment.features["gui.segment.objects"].editing.distance.setValue(12)
    answers.append(tmp_path / "a.csv")
    user.key("Shift+G")
    user.command("Measurements…")
    user.settle()
    assert core.open_table(tmp_path / "a.csv").set_index("label")["class"][cell] == "negative"
    for keys, expected in (("Ctrl+Z", positive), ("Ctrl+Y", positive - {cell})):
        user.key(keys)
        user.settle()
        assert members(user, "positive") == expected
