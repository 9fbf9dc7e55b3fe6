import numpy as np
import pytest
import tifffile

import core
from core.imaging.boxes import Patch
from core.measurement.comparison import dice
from tests.benchmarks.bench_finder import f1
from tests.gui.user import SHIFT
from tests.support.crowds import crowd, textured
from tests.support.phantoms import ball, photographed

TRUTH = crowd((120, 150), 9, 14, gap=1.0)
DISC = ball((128, 128), (64, 64), 36)


@pytest.fixture
def assist(window):
    return window.segment.features["gui.segment.assist"]


def middle(label, truth=TRUTH):
    return np.argwhere(truth == label).mean(axis=0)


def propose(user, truth=TRUTH):
    user.show(core.Image(photographed(truth > 0, 0.05)))
    user.session.document.add_objects("Accept", Patch((0,) * truth.ndim, truth * (truth <= 3)))
    user.key("Ctrl+F")
    user.settle()


def test_clicks_reject_and_restore_and_accept_is_one_edit(user, assist):
    propose(user)
    panel, document = assist.from_objects, user.session.document
    assert panel.isVisible()
    assert panel.overlay.items[user.segment.canvas.active].image[..., 3].any()
    for label in (5, 6, 6):
        user.click(middle(label))
    assert panel.tally.text() == "11 drafted, 1 rejected"
    assert not user.session.seeds
    user.press(assist.drafting.accept_button)
    user.settle()
    assert f1(document.labels, TRUTH * (TRUTH != 5)) == 1
    assert panel.overlay.items[user.segment.canvas.active].image is None
    user.key("Ctrl+Z")
    assert len(document.objects) == 3


def test_what_was_outlined_meanwhile_is_not_added_twice(user):
    propose(user)
    document = user.session.document
    document.add_objects("Accept", Patch((0, 0), ball(TRUTH.shape, middle(7), 7)))
    user.key("Ctrl+Return")
    user.settle()
    assert len(document.objects) == 14


def test_an_export_waits_for_the_proposals_that_are_being_accepted(user, answers, tmp_path):
    propose(user)
    answers.append(tmp_path / "labels.tif")
    user.key("Ctrl+Return")
    assert len(user.session.document.objects) == 3
    user.key("Ctrl+E")
    user.settle()
    assert f1(tifffile.imread(tmp_path / "labels.tif"), TRUTH) == 1


def test_proposals_in_a_volume_are_rejected_from_any_slice(user, assist):
    truth = crowd((30, 48, 48), 6, 8, gap=1.1)
    propose(user, truth)
    user.segment.canvas.go_to(middle(5, truth))
    view = user.segment.canvas.views[1]
    user.click(view.plane.project(middle(5, truth)), view=view)
    user.press(assist.drafting.accept_button)
    user.settle()
    assert f1(user.session.document.labels, truth * (truth != 5)) == 1


def test_the_finder_and_the_verdicts_are_in_the_snapshot(user, assist):
    propose(user)
    user.click(middle(5))
    finder, snapshot = user.session.finder, user.segment.snapshot()
    user.press(assist.drafting.discard_button)
    user.session.finder = None
    user.segment.restore(snapshot)
    assert user.session.finder == finder
    assert assist.from_objects.tally.text() == "11 drafted, 1 rejected"


def test_done_asks_about_a_draft_that_is_waiting(user, answers, tmp_path):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", photographed(TRUTH > 0, 0.05))
    user.window.open_path(tmp_path)
    user.settle()
    user.session.document.add_objects("Accept", Patch((0, 0), TRUTH * (TRUTH <= 3)))
    user.key("Ctrl+F")
    user.settle()
    answers.append("Accept them")
    user.key("Ctrl+D")
    user.settle()
    assert user.segment.case.name == "b.tif"
    assert len(user.segment.case.study.document("a.tif").objects) == 14


def test_the_next_image_needs_no_examples(user, assist):
    propose(user)
    user.show(core.Image(photographed(crowd((90, 90), 9, 5, seed=4) > 0, 0.05)))
    assert user.session.proposals is None
    user.key("Ctrl+F")
    user.settle()
    assert user.session.proposals.count == 5


def test_finding_without_examples_says_what_to_do(user, window):
    user.key("Ctrl+F")
    assert "no example" in window.banner.message


def teach_the_disc(user):
    user.show(core.Image(textured(DISC)), "chan-vese")
    user.key("T")
    user.drag([(45, 50), (64, 80), (85, 55)])
    user.drag([(10, 10), (12, 115), (115, 115)], modifiers=SHIFT)
    user.settle()


def test_strokes_teach_a_map_that_drives_the_contour(user, assist):
    teach_the_disc(user)
    user.press(assist.from_strokes.watch_button)
    losses = assist.from_strokes.curve.getData()[1]
    assert assist.from_strokes.isVisible()
    assert losses[-1] < losses[0] / 3
    user.key("C")
    user.click((64, 64))
    user.key("Return")
    user.settle()
    assert dice(user.session.document.labels, DISC) > 0.92


def test_teaching_is_restored_and_can_be_undone(user, assist):
    teach_the_disc(user)
    probability, snapshot = user.session.probability, user.segment.snapshot()
    user.key("Ctrl+Z")
    assert len(user.session.teaching.strokes) == 1
    assert user.session.probability is None
    user.segment.restore(snapshot)
    user.settle()
    assert np.array_equal(user.session.probability, probability)


def test_the_reference_scores_the_run_and_then_the_objects(user, assist, answers, tmp_path):
    image, panel = core.Image(photographed(TRUTH > 0, 0.05), (0.5, 0.5)), assist.reference

    def scores(row):
        user.settle()
        user.wait_until(lambda: panel.up_to_date)
        return [cell.text() for cell in panel.cells[row]]

    core.save_labels(tmp_path / "truth.png", TRUTH)
    user.show(image)
    answers.append(tmp_path / "truth.png")
    user.command("Compare with a reference…")
    assert scores("Contour") == ["–"] * 3
    assert "in mm" in panel.caption.text()
    user.drag([middle(1) - 11, middle(1), middle(1) + 11])
    at_the_end = scores("Contour")
    assert float(at_the_end[0]) > 0.9
    assert float(at_the_end[1]) < 0.5
    user.segment.player.seek(0)
    assert scores("Contour") != at_the_end
    user.segment.player.hurry()
    user.key("Return")
    assert scores("All, pooled")[0] == f"{dice(user.session.document.labels, TRUTH):.3f}"
    user.session.select([1])
    assert scores("Selected") == at_the_end
    user.segment.restore(user.segment.snapshot())
    assert scores("All, pooled")[0] != "–"
    user.show(image)
    assert scores("All, pooled") == ["–"] * 3


def test_a_reference_of_another_size_is_refused(user, window, answers, tmp_path):
    core.save_labels(tmp_path / "small.png", TRUTH)
    answers.append(tmp_path / "small.png")
    user.command("Compare with a reference…")
    user.settle()
    assert "small.png" in window.banner.message


@pytest.mark.parametrize("key", ["finder", "proposals", "teaching", "reference"])
def test_a_damaged_part_of_a_snapshot_is_reported(user, window, key):
    user.segment.restore({**user.segment.snapshot(), key: {"strokes": 3}})
    assert key in window.banner.message
