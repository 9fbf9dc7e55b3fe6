"""Snap: the search along a drawing's normals, as a method of its own."""

import numpy as np
import pytest

import core
from core.imaging.boxes import Plane
from core.measurement.comparison import dice
from tests.core.contours.test_classics import points_of, run_of
from tests.core.contours.test_drawings import BOX, DISC, LEVEL_SETS, click, crowded, shaky


@pytest.mark.parametrize("seed", [shaky(26), shaky(15), BOX])
def test_it_finds_an_object_that_a_brighter_one_touches(seed):
    result = core.segment(crowded(), [seed], "snap")
    assert dice(result.labels, DISC) > 0.93
    assert result.stop_reason.startswith("converged")


def test_it_starts_at_the_drawing_and_ends_on_its_rays():
    run = run_of(crowded(), [shaky(26)], "snap")
    np.testing.assert_array_equal(points_of(run), shaky(26)["points"])
    run.finish()
    inner, outer = np.moveaxis(
        run.solver.field(run.state, run.settings, "rays", Plane()).values, 1, 0
    )
    lengths = [np.hypot(*(a - b).T) for a, b in ((inner, points_of(run)), (points_of(run), outer))]
    np.testing.assert_allclose(sum(lengths), np.hypot(*(outer - inner).T), atol=1e-6)


def test_marks_overrule_the_image():
    seeds = [shaky(26), click(63, 41), click(47, 63, label=0)]
    labels = core.segment(crowded(), seeds, "snap").labels
    assert labels[63, 41] and not labels[47, 63] and not labels[44, 63]
    assert dice(labels, DISC) > 0.88


@pytest.mark.parametrize("method", [*LEVEL_SETS, "snake", "auto"])
def test_any_method_goes_on_from_it(method):
    seeds = [{"kind": "mask", "mask": core.segment(crowded(), [BOX], "snap").labels}]
    assert dice(core.segment(crowded(), seeds, method).labels, DISC) > 0.94


def test_noise_is_no_edge():
    image = core.Image(np.random.default_rng(0).normal(size=(128, 128)))
    assert core.segment(image, [shaky(26)], "snap").stop_reason.startswith("stalled")
