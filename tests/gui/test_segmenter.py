import numpy as np
import pytest

import core
from core.measurement.comparison import dice
from core.sessions.study_segmenter import segmenter_path
from tests.gui.user import RIGHT
from tests.support.studies import paired_organs, write_study

pytest.importorskip("torch", reason="training needs the train extra")
NAMES = {3: "right kidney", 7: "left kidney"}


def open_study(user, folder):
    user.window.open_path(folder)
    user.settle()
    user.segment.show_panel("Segmenter")
    return user.window.features["gui.train.feature"], user.window.features["gui.project"].cases


def test_it_trains_proposes_and_learns_only_from_what_was_accepted(user, tmp_path, answers):
    made = paired_organs(9)
    write_study(tmp_path / "study", made, masks=6, names=NAMES)
    feature, cases = open_study(user, tmp_path / "study")
    train = user.window.workspace("train")
    train.session.retune({"steps": 110})
    user.press(feature.panel.train_button)
    user.settle()
    assert user.window.front is train
    assert train.view.preview.dice > 0.85 and "proposes outlines" in train.card.verdict.text()
    user.key(",")
    user.settle()
    assert train.player.frame.step == 109

    user.key("Ctrl+1")
    user.press(feature.panel.buttons[1])
    user.settle()
    ranked = sorted(feature.certainties, key=feature.certainties.get)
    assert len(ranked) == 3 and cases.list.names()[:3] == ranked
    assert user.segment.case.name == ranked[0] and len(user.session.seeds) == 2
    user.key("Ctrl+Right")
    user.settle()
    assert cases.study.status(ranked[0]) == "To do"  # it was only looked at

    user.key("Ctrl+D")
    assert "not accepted" in user.window.banner.message
    truth = made[int(ranked[1][-8])][1]
    plane = user.segment.canvas.views[0].plane
    removed = np.argwhere(plane.cut(truth) == 7)[-4]
    added = np.argwhere(plane.cut(truth) == 3)[0] - (1, 0)
    user.key("C")
    user.click(removed, RIGHT)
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
    user.key("Ctrl+D")
    user.settle()
    assert len(cases.study.finished()) == 7 and "1 of them since" in feature.panel.note.text()

    kept = segmenter_path(cases.study).read_bytes()
    user.press(feature.panel.train_button)
    user.wait_until(lambda: train.player.frame and train.player.frame.step > 0)
    assert len(train.player.frame.solver.dataset.examples) == 7
    user.command("Cancel training")
    user.settle()
    assert segmenter_path(cases.study).read_bytes() == kept

    user.key("Ctrl+1")
    answers.append(tmp_path / "mine")
    user.command("Save the segmenter…")
    user.settle()
    assert "case" not in (tmp_path / "mine.segmenter").read_text()[:2000]
    assert core.open_segmenter(tmp_path / "mine.segmenter").table.names == NAMES

    write_study(tmp_path / "other", made[:2], masks=0, names=NAMES)
    open_study(user, tmp_path / "other")
    assert feature.segmenter is None and not user.session.seeds
    open_study(user, tmp_path / "study")
    assert feature.segmenter.steps == 110 and len(feature.certainties) == 3


def test_without_pytorch_the_button_names_the_command(user, tmp_path, monkeypatch):
    monkeypatch.setattr("core.segmentation.segmenter.train.find_spec", lambda name: None)
    write_study(tmp_path / "study", paired_organs(2), masks=2, names=NAMES)
    user.press(open_study(user, tmp_path / "study")[0].panel.train_button)
    assert 'pip install ".[train]"' in user.window.banner.message


def test_the_overfitting_lesson_overfits(user):
    user.command("Learning a case by heart")
    user.settle()
    user.key("Space")
    user.settle()
    history = user.window.front.player.frame.history
    assert history["training"][-1] > 0.95 > history["validation"][-1] + 0.15
