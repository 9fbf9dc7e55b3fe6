"""Each lesson, done in the order written, does what its text says."""

import numpy as np
import pytest

from tests.gui.student import Student

pytest.importorskip("torch", reason="training needs the train extra")


def take(user, name):
    return Student(user, f"train/{name}")


def gap(history):
    return history["training"][-1] - history["validation"][-1]


def stray(preview):
    """How far the segmenter's outline gets from the finished one, as a share of the picture."""
    found, truth = (
        np.vstack([line for lines in outlines.values() for line in lines])
        for outlines in (preview.found, preview.truth)
    )
    return np.linalg.norm(found[:, None] - truth, axis=2).min(axis=1).max()


def test_the_outline_tightens_on_a_case_that_it_never_trains_on(user):
    student = take(user, "segmenter")
    frame, view = student.play(), student.workspace.view
    assert len(frame.solver.dataset.examples) - len(frame.solver.dataset.kept_aside) == 5
    assert "kept aside" in view.caption
    assert view.preview.score == pytest.approx(0.9, abs=0.06)  # it varies with the threads
    assert gap(frame.history) < 0.05  # as the next lesson says of this one
    assert view.preview.found.keys() == view.preview.truth.keys() == {1, 2}
    assert stray(view.preview) < 0.25  # no further than a lump that touches the wall

    timeline = student.transport.timeline
    middle = timeline.height() / 2
    student.click(timeline, (timeline.width() - 6, middle), to=(0.06 * timeline.width(), middle))
    assert 0 < student.frame.step < 20
    assert view.preview.score < 0.6


def test_one_case_is_learnt_by_heart_and_varying_it_leaves_the_gap(user):
    student = take(user, "overfitting")
    plain = student.play().history
    dataset = student.frame.solver.dataset
    assert len(dataset.examples) - len(dataset.kept_aside) == 1
    assert plain["training"][-1] > 0.95
    assert gap(plain) > 0.1

    student.tick("augment")
    assert student.frame.finished
    varied = student.frame.history
    assert varied["training"][-1] < plain["training"][-1]
    assert gap(varied) > 0.05
