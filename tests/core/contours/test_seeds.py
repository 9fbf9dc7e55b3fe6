import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import grid_points_in_poly

import core
from core.contours import seed_editing
from core.contours.seed_masks import rasterise_seed
from core.contours.seeds import KINDS, Seed, read_seeds
from core.imaging.boxes import Plane, whole
from core.imaging.outline import Outline
from tests.support.phantoms import ball, photographed

IMAGE = core.Image(photographed(ball((60, 80), (30, 40), 15)))


def seed(kind, points, image=IMAGE, **more):
    return read_seeds([{"kind": kind, "points": points, **more}], image)[0]


def covered(kind, points, image=IMAGE, **more):
    return rasterise_seed(seed(kind, points, image, **more), image).over(whole(image.shape))


def test_a_box_holds_the_pixel_centres_between_its_corners_in_any_order():
    mask = covered("box", [[20.5, 3], [10, 7.9]])
    assert mask[10:21, 3:8].all()
    assert mask.sum() == 11 * 5


def test_a_click_is_round_in_true_units():
    volume = core.Image(np.zeros((20, 40, 40)), spacing=(2.5, 0.5, 0.5))
    expected = ball(volume.shape, (10, 20, 20), 12.2, (5, 1, 1))
    assert np.array_equal(covered("click", [[10, 20, 20]], volume, radius=12.2), expected)


def test_a_polygon_agrees_with_scikit_image():
    points = np.random.default_rng(0).uniform(-10, 90, (9, 2))
    assert np.array_equal(covered("polygon", points), grid_points_in_poly(IMAGE.shape, points))


def test_an_ellipse_and_a_stroke_have_their_areas():
    assert covered("ellipse", [[5, 5], [55, 75]]).sum() == pytest.approx(np.pi * 25 * 35, rel=0.01)
    stroke = covered("stroke", [[10, 10], [40, 50]], radius=6)
    assert stroke.sum() == pytest.approx(50 * 12 + np.pi * 36, rel=0.02)


def test_a_seed_survives_json():
    (mask,) = read_seeds([{"kind": "mask", "mask": ball(IMAGE.shape, (9, 9), 4)}], IMAGE)
    (again,) = read_seeds([mask.to_json()], IMAGE)
    assert np.array_equal(again.mask.over(whole(IMAGE.shape)), ball(IMAGE.shape, (9, 9), 4))


@pytest.mark.parametrize(
    ("seeds", "cause"),
    [
        ([], "no seed for an object"),
        ([{"kind": "click", "points": [[5, 5]], "label": 0}], "no seed for an object"),
        ([{"kind": "box", "points": [[5, 5], [5, 30]]}], "empty"),
        ([{"kind": "mask", "mask": np.zeros((60, 80))}], "empty"),
        ([{"kind": "click", "points": [[500, 5]]}], "outside the 60 × 80 image"),
        ([{"kind": "click", "points": [[1, 2, 3]]}], r"must be \[y, x\]"),
        ([{"kind": "click", "points": [[1, float("nan")]]}], "finite"),
        ([{"kind": "blob"}], "Seed 1: the kind must be"),
        ([{"kind": "mask", "mask": np.ones((3, 3))}], r"shape \(3, 3\)"),
    ],
)
def test_a_bad_seed_is_refused_with_the_cause(seeds, cause):
    with pytest.raises(core.InputError, match=cause):
        core.segment(IMAGE, seeds, "chan-vese")


def test_a_flat_image_is_refused():
    with pytest.raises(core.InputError, match="flat"):
        core.segment(core.Image(np.full((20, 20), 7)), [{"kind": "click", "points": [[9, 9]]}])


NUMBERS = st.one_of(st.floats(), st.integers(), st.floats(-20, 100))
JUNK = st.recursive(st.none() | NUMBERS | st.booleans(), st.lists, max_leaves=6)
POINTS = st.lists(st.lists(st.floats(-1e7, 1e7) | st.floats(-20, 100), min_size=2, max_size=2))
OPTIONAL = dict.fromkeys(("label", "radius", "mask", "origin"), JUNK)


@given(
    st.fixed_dictionaries(
        {"kind": st.sampled_from(KINDS), "points": POINTS | JUNK}, optional=OPTIONAL
    )
)
def test_any_seed_gives_a_mask_or_a_refusal(entry):
    try:
        mask = rasterise_seed(read_seeds([entry], IMAGE)[0], IMAGE)
    except core.InputError as refusal:
        assert str(refusal)
    else:
        assert mask.values.sum() == mask.over(whole(IMAGE.shape)).sum()


def test_a_second_box_retries_the_object_under_it_or_begins_the_next():
    first = seed("box", [[10, 10], [30, 30]])
    retried, label = seed_editing.with_gesture(
        [first], seed("box", [[8, 8], [33, 33]]), joins=False
    )
    assert (len(retried), label) == (1, 1)
    beside = seed("box", [[10, 50], [30, 70]])
    assert [s.label for s in seed_editing.with_gesture([first], beside, joins=False)[0]] == [1, 2]
    assert [s.label for s in seed_editing.with_gesture([first], beside, joins=True)[0]] == [1, 1]


def test_a_box_in_a_volume_is_as_deep_as_it_is_wide():
    volume = core.Image(np.zeros((30, 50, 50)), spacing=(4, 1, 1))
    corners = np.array([[10.0, 10], [34, 34]])
    box = seed_editing.deepened(
        seed_editing.drawn_seed("box", corners, Plane(0, 15), 1, True), volume
    )
    assert box.points.tolist() == [[12, 10, 10], [18, 34, 34]]


def outline_in_slice(corners, index, label=1):
    return seed_editing.drawn_seed(
        "polygon", np.array(corners, float), Plane(0, index), label, True
    )


CRESCENT = [(0, 0), (0, 60), (15, 60), (15, 15), (60, 15), (60, 0)]
ISLAND = [(30, 30), (30, 45), (45, 45), (45, 30)]


def test_an_island_in_the_bay_of_an_outline_is_a_second_piece():
    crescent, island = outline_in_slice(CRESCENT, 5), outline_in_slice(ISLAND, 5)
    seeds, label = seed_editing.with_gesture([crescent], island, joins=False)
    assert (len(seeds), seeds[0], label) == (2, crescent, 1)
    again = outline_in_slice(np.add(CRESCENT, 2), 5)
    seeds, _ = seed_editing.with_gesture(seeds, again, joins=False)
    np.testing.assert_array_equal(seeds[0].points, again.points)
    np.testing.assert_array_equal(seeds[1].points, island.points)


def test_a_slice_is_put_right_for_the_object_that_the_outline_covers_most():
    seeds = [outline_in_slice(CRESCENT, 5), outline_in_slice(ISLAND, 5, 2)]
    shown = [Outline(points=s.points[:, 1:], label=s.label, closed=True) for s in seeds]
    fixed = outline_in_slice(np.add(CRESCENT, 1), 8, 2)
    assert seed_editing.with_gesture(seeds, fixed, False, shown)[1] == 1


def test_a_box_puts_a_slice_right_only_if_it_goes_round_the_middle_of_the_contour():
    def box(slice_, top, left, size):
        corners = [[slice_, top, left], [slice_, top + size, left + size]]
        return Seed("box", np.array(corners, float), axis=0)

    liver, contour = box(5, 0, 0, 60), Outline(1, np.array(CRESCENT, float))

    def label_of(new, shown):
        return seed_editing.with_gesture([liver], new, False, shown)[1]

    assert label_of(box(8, 5, 5, 50), [contour]) == 1
    assert label_of(box(8, 40, 40, 25), [contour]) == 2
    assert label_of(box(8, 40, 40, 25), []) == 1


def test_a_piece_beside_a_slice_that_was_put_right_joins_its_object():
    first, fixed = outline_in_slice(ISLAND, 2), outline_in_slice(CRESCENT, 5)

    def label_of(seeds, shift, label=1):
        piece = outline_in_slice(np.add(ISLAND, (0, shift)), 5, label)
        return seed_editing.with_gesture(seeds, piece, joins=False)[1]

    assert label_of([first, fixed], 40) == 1
    assert label_of([first, fixed], 80) == 2
    assert label_of([first, fixed], 40, label=2) == 2
    assert label_of([fixed], 40) == 2
