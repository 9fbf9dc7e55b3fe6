from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

import core
from core.document.label_table import LabelTable
from core.imaging.boxes import Patch
from core.measurement.comparison import dice
from core.segmentation.segmenter.generated import generated_cases
from core.segmentation.segmenter.scores import Score
from core.sessions.study_segmenter import FinishedCases, segmenter_path
from tests.gui.user import RIGHT
from tests.support.studies import paired_organs, write_study

pytest.importorskip("torch", reason="training needs the train extra")
NAMES = {3: "right kidney", 7: "left kidney"}


def open_study(user, folder):
    user.window.open_path(folder)
    user.settle()
    user.segment.show_panel("Draft")
    return user.window.features["gui.train.feature"], user.window.features["gui.project"].cases


def draft_panel(user):
    return user.segment.features["gui.segment.assist"].drafting


def test_it_trains_proposes_and_learns_only_from_finished_cases(user, tmp_path, answers):
    made = paired_organs(9)
    write_study(tmp_path / "study", made, masks=6, names=NAMES)
    feature, cases = open_study(user, tmp_path / "study")
    train = user.window.workspace("train")
    train.session.retune({"steps": 110})
    panel = draft_panel(user)
    assert panel.learner is feature.page
    assert feature.page.unreviewed.isVisible() and "6 unreviewed" in feature.page.unreviewed.text()
    user.press(panel.draft_button)
    user.wait_until(lambda: feature.certainties, 60)
    user.settle()
    assert user.window.front is user.segment
    assert "proposes outlines" in feature.page.card.verdict.toolTip()
    assert "  left kidney" in [row[0].text() for row in feature.page.card.rows]
    user.segment.show_panel("Draft")
    user.press(feature.page.watch_button)
    assert user.window.front is train and train.view.preview.score > 0.85
    user.key(",")
    user.settle()
    assert train.player.frame.step == 109

    user.key("Ctrl+1")
    user.press(panel.discard_button)
    assert not user.session.document.objects and not user.segment.unsaved
    user.key("Ctrl+F")  # nothing is new, so it only drafts
    user.settle()
    assert feature.segmenter.steps == 110 and train.player.frame.step == 109
    ranked = sorted(feature.certainties, key=feature.certainties.get)
    assert len(ranked) == 3 and cases.list.names()[:3] == ranked
    assert {cases.list.items[name].text(1) for name in ranked} == {"Drafted"}
    assert user.segment.case.name == ranked[0] and len(user.session.document.objects) == 2
    user.segment.mark_saved()
    user.key("Ctrl+Right")
    user.settle()
    assert cases.study.status(ranked[0]) == "To do"  # it was only looked at

    truth = made[int(ranked[1][-8])][1]
    plane = user.segment.canvas.views[0].plane
    removed = np.argwhere(plane.cut(truth) == 7)[-4]
    added = np.argwhere(plane.cut(truth) == 3)[0] - (1, 0)
    user.key("C")
    user.click(removed, RIGHT)
    user.key("3")
    user.click(added)
    user.key("Return")
    user.settle()
    document = user.session.document
    assert {n: info.name for n, info in document.objects.items()} == NAMES
    assert min(dice(document.labels == n, truth == n) for n in NAMES) > 0.75
    assert (
        plane.cut(document.labels)[tuple(removed)],
        plane.cut(document.labels)[tuple(added)],
    ) == (0, 3)
    user.press(panel.accept_button)
    user.settle()
    assert len(cases.study.finished()) == 7 and "learn from 1 finished" in feature.page.note.text()

    kept = segmenter_path(cases.study).read_bytes()
    user.key("Ctrl+F")
    user.wait_until(lambda: feature.training.is_at_work and train.player.frame)
    assert len(train.player.frame.solver.dataset.examples) == 7
    user.press(feature.page.cancel_button)
    user.settle()
    assert segmenter_path(cases.study).read_bytes() == kept

    user.key("Ctrl+1")
    answers.append(tmp_path / "mine")
    user.command("Segmenter…")
    user.settle()
    assert "case" not in (tmp_path / "mine.segmenter").read_text()[:2000]
    assert core.open_segmenter(tmp_path / "mine.segmenter").table.names == NAMES

    write_study(tmp_path / "other", made[:2], masks=0, names=NAMES)
    open_study(user, tmp_path / "other")
    assert feature.segmenter is None and not user.session.document.objects
    open_study(user, tmp_path / "study")
    assert feature.segmenter.steps == 110 and len(feature.certainties) == 3

    segmenter = feature.segmenter
    _shows_a_doubtful_draft(user, feature, cases, ranked[0])
    _corrects_after_renumbering(user, cases, ranked[2], made[int(ranked[2][-8])][1])
    _keeps_the_masks_numbers_without_a_table(user, tmp_path / "bare", made, segmenter)
    _tells_a_gesture_that_the_image_is_unlike(user)


def _shows_a_doubtful_draft(user, feature, cases, name):
    trusted = feature.segmenter
    feature.segmenter = replace(trusted, scores=(Score(0.4),))
    cases.go_to(next(other for other in cases.study.names if other != name))
    user.settle()
    cases.go_to(name)
    user.settle()
    assert len(user.session.document.objects) == 2 and cases.study.status(name) == "To do"
    assert "Dice was 0.40" in user.segment.hint
    feature.segmenter = trusted


def _corrects_after_renumbering(user, cases, name, truth):
    cases.go_to(name)
    user.settle()
    user.session.set_table(user.session.document.table.renumbered(3, 7))
    user.settle()
    plane = user.segment.canvas.views[0].plane
    added = np.argwhere(plane.cut(truth) == 3)[0] - (1, 0)
    user.session.choose_label(7)
    user.click(added)
    user.key("Return")
    user.settle()
    labels = user.session.document.labels
    assert plane.cut(labels)[tuple(added)] == 7 and dice(labels == 7, truth == 3) > 0.75


def _keeps_the_masks_numbers_without_a_table(user, folder, made, segmenter):
    write_study(folder, made[:3], masks=2, names={})
    (folder / "dataset.json").unlink()
    bare = replace(segmenter, table=LabelTable())
    bare.save(folder.with_suffix(".segmenter"))
    cases = open_study(user, folder)[1]
    user.window.open_path(folder.with_suffix(".segmenter"))
    cases.go_to(cases.study.names[2])
    user.settle()
    user.key("Return")
    user.settle()
    assert set(user.session.document.objects) == {3, 7}
    user.key("Ctrl+D")
    user.settle()
    assert not FinishedCases.of(cases.study).instances
    table = LabelTable.of(NAMES)
    assert bare.for_table(table.remembering(table.labels).renumbered(3, 1)).labels == (1, 7)


def _tells_a_gesture_that_the_image_is_unlike(user):
    user.show(core.Image(np.pad(np.ones((20, 20)), 20)))
    user.click((30, 30))
    user.settle()
    assert "this image is 2D. Boxes and clicks use plain Auto" in user.window.banner.message


def test_a_mask_still_counts_after_a_save_but_not_after_an_edit(user, tmp_path):
    write_study(tmp_path / "study", paired_organs(2), masks=2, names=NAMES)
    study = open_study(user, tmp_path / "study")[1].study
    user.session.set_table(user.session.document.table.renumbered(3, 1))
    user.settle()
    user.key("Ctrl+S")
    assert len(study.finished()) == 1 and len(FinishedCases.of(study)) == 2
    user.session.document.edit("Erase", Patch((0, 0, 0), np.zeros((12, 24, 20), np.uint16)))
    user.key("Ctrl+S")
    assert len(FinishedCases.of(study)) == 1


def test_unnamed_objects_never_pass_for_background(tmp_path):
    write_study(tmp_path / "study", paired_organs(2), masks=2, names={5: "spine"})
    with pytest.raises(core.InputError, match=r"Shift\+L"):
        list(FinishedCases.of(core.open_study(tmp_path / "study")))


def test_without_pytorch_the_button_names_the_command(user, tmp_path, monkeypatch):
    monkeypatch.setattr("core.segmentation.segmenter.train.find_spec", lambda name: None)
    write_study(tmp_path / "study", paired_organs(2), masks=2, names=NAMES)
    open_study(user, tmp_path / "study")
    draft_panel(user).learners[2].wanted.emit()
    user.key("Ctrl+F")
    assert 'pip install ".[train]"' in user.window.banner.message


def test_pictures_ask_once_for_pretrained_features(user, tmp_path, answers, pretrained_folder):
    for kind in ("images", "masks"):
        (tmp_path / "study" / kind).mkdir(parents=True)
    for number, (image, labels) in enumerate(generated_cases(4)):
        for kind, values in [("images", image.pixels), ("masks", labels)][: 1 + (number < 3)]:
            PIL.Image.fromarray(values).save(tmp_path / "study" / kind / f"case{number}.png")
    feature, _ = open_study(user, tmp_path / "study")
    user.window.workspace("train").session.retune({"steps": 2, "gestures": False})
    answers.append("Not now")
    user.key("Ctrl+F")
    user.wait_until(lambda: feature.certainties)
    user.settle()
    assert feature.segmenter.probe is None
    user.segment.show_panel("Draft")
    answers += ["Take from a folder…", pretrained_folder]
    user.press(feature.page.features_button)
    user.settle()
    user.key("Ctrl+F")
    user.wait_until(lambda: feature.segmenter.probe)
    user.settle()
    assert "pretrained features" in draft_panel(user).method.text()
    assert user.session.document.objects.keys() == {1, 2}
