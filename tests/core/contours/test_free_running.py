"""What level sets are for: with default settings they split, merge, and follow a bubble."""

import numpy as np
import pytest
from scipy import ndimage

import core
from core.lesson_images import picture, truth
from core.measurement.comparison import dice
from core.samples import sample_path
from tests.core.contours.test_classics import run_of, shape
from tests.core.contours.test_drawings import LEVEL_SETS, click, shaky
from tests.support.phantoms import ball, photographed, two_textures

every_level_set = pytest.mark.parametrize("method", LEVEL_SETS)


def polygon(*corners):
    return {"kind": "polygon", "points": corners}


def haloed_cells():
    """As in phase contrast: an uneven bright rim, round a body no brighter than the background."""
    size, random = (70, 96), np.random.default_rng(4)
    cells = ball(size, (33, 28), 18, (1, 1.6)) | ball(size, (38, 66), 16, (1, 1.2))
    body = ndimage.binary_erosion(cells, iterations=3)
    rim = (cells & ~body) * np.linspace(25, 110, size[0])[:, None]
    pixels = ndimage.gaussian_filter(58 + rim + body * random.normal(0, 25, size), 0.7)
    return core.Image(pixels + random.normal(0, 4, size)), cells


def pair_of_coins():
    coins = core.open_image(sample_path("coins.png"))
    return coins, ball(coins.shape, (125.5, 102.5), 18.7) | ball(coins.shape, (127, 153.5), 18.7)


CELL_POLYGON = polygon(
    (10, 22), (12, 50), (17, 76), (38, 85), (59, 76), (58, 46), (56, 16), (30, 11)
)
COIN_POLYGON = polygon(
    (100, 90), (98, 128), (102, 170), (126, 179), (151, 168), (151, 88), (125, 77)
)


def assert_split(result, objects):
    assert ndimage.label(result.labels)[1] == 2
    assert dice(result.labels, objects) > 0.88
    assert result.stop_reason.startswith("converged")


@every_level_set
@pytest.mark.parametrize(
    ("make", "seed"),
    [
        (haloed_cells, shape("box", 9, 9, 60, 86)),
        (haloed_cells, CELL_POLYGON),
        (pair_of_coins, shape("box", 101, 78, 151, 177)),
        (pair_of_coins, COIN_POLYGON),
    ],
)
def test_one_drawing_splits_over_two_objects(method, make, seed):
    image, objects = make()
    assert_split(core.segment(image, [seed], method), objects)


def test_the_textbook_drlse_splits_too():
    image, cells = haloed_cells()
    seeds = [shape("box", 9, 9, 60, 86)]
    assert_split(core.segment(image, seeds, "drlse", preset="textbook"), cells)


@pytest.mark.parametrize(
    ("method", "preset"), [*((each, None) for each in LEVEL_SETS), ("drlse", "textbook")]
)
@pytest.mark.parametrize(
    "seed",
    [
        shape("box", 9, 9, 54, 74),
        polygon((8, 28), (10, 45), (12, 68), (30, 76), (54, 64), (55, 38), (53, 12), (28, 12)),
    ],
)
def test_the_authors_own_two_cells_split(shared_data, method, preset, seed):
    image = core.open_image(shared_data / "classic" / "twocells.bmp")
    pieces, count = ndimage.label(core.segment(image, [seed], method, preset=preset).labels)
    assert count == 2
    assert all(430 < size < 640 for size in np.bincount(pieces.ravel())[1:])


@every_level_set
def test_two_small_boxes_merge_and_fill_the_gourd(method):
    seeds = [shape("box", 58, 30, 70, 38), shape("box", 56, 76, 72, 92)]
    labels = core.segment(picture("gourd"), seeds, method).labels
    assert ndimage.label(labels)[1] == 1
    assert dice(labels, truth("gourd")) > 0.97


def test_a_box_across_a_silhouette_gives_its_far_ends():
    cross = np.zeros((160, 200), bool)
    cross[30:130, 92:108] = cross[72:80, 15:185] = True
    seeds = [shape("box", 55, 70, 105, 130)]
    labels = core.segment(core.Image(-photographed(cross, 0.02)), seeds, "chan-vese").labels
    assert dice(labels, cross) > 0.97


def arched_tube(taper=0):
    """Dark and curved, as a ventricle is, in tissue of two brighter tones."""
    z, y, x = np.indices((44, 72, 32))
    tube = (np.hypot(np.hypot(z - 4, y - 36) - 26, x - 16) < 4.5 - taper * abs(y - 36)) & (z > 8)
    random = np.random.default_rng(1)
    folds = ndimage.gaussian_filter(random.normal(size=tube.shape), 3) > 0
    tissue = np.where(folds & ~ndimage.binary_dilation(tube, iterations=3), 900.0, 1350.0)
    pixels = ndimage.gaussian_filter(np.where(tube, 300, tissue), 0.8)
    return core.Image(pixels + random.normal(0, 40, tube.shape)), tube


@every_level_set
@pytest.mark.parametrize("threshold", [None, (-np.inf, 800)])
def test_one_bubble_fills_a_long_tube(method, threshold):
    image, tube = arched_tube()
    result = core.segment(image, [click(30, 36, 16)], method, threshold=threshold)
    assert dice(result.labels, tube) > 0.85


@every_level_set
def test_one_bubble_fills_a_real_ventricle(shared_data, method):
    folder = shared_data / "labelled" / "brain3d"
    for name, place in (("00.nii.gz", (87, 67, 87)), ("01.nii.gz", (92, 100, 66))):
        image = core.open_image(folder / "images" / name)
        ventricle = core.open_labels(folder / "truth" / name, like=image) == 52
        result = core.segment(image, [click(*place)], method)
        assert dice(result.labels, ventricle) > 0.75
        assert result.stop_reason.startswith("converged")


@pytest.mark.parametrize("method", ["geodesic", "drlse"])
def test_a_bubble_follows_an_arm_that_partial_voxels_have_paled(method):
    image, tube = arched_tube(taper=0.075)
    assert dice(core.segment(image, [click(30, 36, 16)], method).labels, tube) > 0.8


@pytest.mark.parametrize("method", [*LEVEL_SETS, "snake"])
def test_a_range_of_values_is_the_speed_image(method):
    """A grey disc touches a brighter one, which a window would make alike."""
    grey, bright = ball((80, 120), (40, 40), 22), ball((80, 120), (40, 78), 20)
    pixels = np.where(bright, 900, 300 * grey) + np.random.default_rng(0).normal(0, 20, grey.shape)
    image, seeds = core.Image(pixels), [click(40, 36)]
    for window in (None, (-100, 250)):
        between = core.segment(image, seeds, method, threshold=(150, 600), window=window)
        assert dice(between.labels, grey & ~bright) > 0.95
    above = core.segment(image, seeds, method, threshold="150, inf")
    assert dice(above.labels, grey | bright) > 0.95


def test_a_range_that_misses_the_seeds_is_refused():
    with pytest.raises(core.InputError, match=r"No pixel under the seeds .* 500 to 600"):
        core.segment(picture("disc"), [click(60, 60)], "geodesic", threshold=(500, 600))
    with pytest.raises(core.InputError, match="a low number and a higher one"):
        core.segment(picture("disc"), [click(60, 60)], "geodesic", threshold=(9, 1))


@every_level_set
def test_a_taught_map_is_the_speed_image(method):
    pixels, disc, seeds = two_textures()
    assert dice(core.segment(core.Image(pixels), seeds, method, teach="network").labels, disc) > 0.9


@pytest.mark.parametrize("method", [*LEVEL_SETS, "snake"])
def test_only_an_outline_with_an_edge_beside_it_is_tethered(method):
    def is_tethered(seed):
        run = run_of(picture("disc"), [seed], method)
        terms = [
            term.tex for each in run.solver.equation(run.state, run.settings) for term in each.terms
        ]
        run.finish()
        assert run.history["tether"].any() == (r"\tau" in terms)
        assert abs(run.history["area"][-1] / truth("disc").sum() - 1) < 0.05
        return r"\tau" in terms

    assert is_tethered(shaky(36)) and is_tethered(shaky(24))
    free = shaky(8), click(60, 60), shape("box", 28, 28, 99, 99), shape("ellipse", 28, 28, 99, 99)
    assert not any(map(is_tethered, free))


@every_level_set
def test_an_outline_in_one_lobe_is_not_held_where_no_edge_is(method):
    lobe = shaky(18)["points"] + (0.5, -25.5)
    labels = core.segment(picture("gourd"), [polygon(*lobe)], method).labels
    assert dice(labels, truth("gourd")) > 0.95
