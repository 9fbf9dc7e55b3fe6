import numpy as np
import pytest
from scipy import ndimage

from core.imaging.boxes import Patch, Plane
from core.measurement.comparison import Agreement, Reference, chosen_objects, dice
from tests.support.phantoms import ball

SHAPE = (60, 90)
LEFT, RIGHT = ball(SHAPE, (30, 20), 12), ball(SHAPE, (30, 65), 15)


def patch(values):
    return Patch((0,) * values.ndim, values).trimmed()


def test_two_single_pixels_are_their_physical_distance_apart():
    first, second = np.zeros((2, 9, 9), bool)
    first[1, 1] = second[4, 3] = True
    assert Reference(first, (1.0, 2.0)).compare(patch(second)) == Agreement(0, 5, 5)


@pytest.mark.parametrize("spacing", [(0.5, 2.0), (3.0, 0.7, 0.7)])
def test_it_equals_the_distance_transform(spacing):
    noise = np.random.default_rng(0).standard_normal((2, *(24,) * len(spacing)))
    first, second = (ndimage.gaussian_filter(field, 2) > 0 for field in noise)
    edges = [mask & ~ndimage.binary_erosion(mask) for mask in (first, second)]
    both_ways = [ndimage.distance_transform_edt(~a, spacing)[b] for a, b in (edges, edges[::-1])]
    distances = np.concatenate(both_ways)
    score = Reference(first, spacing).compare_all(patch(second))
    assert score.dice == pytest.approx(dice(first, second))
    assert score.mean_distance == pytest.approx(distances.mean())
    assert score.distance_95 == pytest.approx(np.percentile(distances, 95))


@pytest.mark.parametrize("labels", [LEFT | RIGHT, 255 * (LEFT | RIGHT), 3 * LEFT + 8 * RIGHT])
def test_a_contour_is_compared_with_the_objects_that_it_lies_on(labels):
    reference = Reference(labels)
    assert reference.compare(patch(RIGHT)) == Agreement(1, 0, 0)
    assert reference.compare(patch(LEFT | RIGHT)) == Agreement(1, 0, 0)
    assert reference.compare_all(patch(RIGHT)).dice == pytest.approx(dice(RIGHT, labels))
    inner = reference.compare(patch(ball(SHAPE, (30, 65), 10)))
    assert inner.mean_distance == pytest.approx(5, abs=0.3)


def test_nothing_has_no_distance():
    assert Reference(LEFT).compare(patch(LEFT & RIGHT)) == Agreement(0, None, None)
    assert Reference(LEFT & RIGHT).compare(patch(LEFT)) == Agreement(0, None, None)


def test_a_slice_is_compared_in_its_plane():
    reference = Reference(np.stack([LEFT, RIGHT]), (5, 1, 1)).section(Plane(0, 1))
    assert reference.compare(patch(RIGHT)) == Agreement(1, 0, 0)


def test_chosen_objects_keep_their_labels():
    assert (chosen_objects({2: Patch((0, 0), RIGHT > 0)}).values == 2 * RIGHT).all()
