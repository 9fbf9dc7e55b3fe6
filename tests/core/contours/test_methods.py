"""What every contour method must do."""

import numpy as np
import pytest
from scipy import ndimage

import core
from core.contours.methods import METHODS
from core.contours.runs import make_solver
from core.contours.seeds import read_seeds
from core.contours.solver import ContourProblem
from core.imaging.boxes import Plane
from core.measurement.comparison import dice
from core.solving.parameters import Number
from core.solving.run import Run
from tests.support.phantoms import ball, flower, photographed, two_textures
from tests.support.solver_checks import check_solver

LIVE_CHANGE = {
    "auto": {"smoothness": 2},
    "chan-vese": {"nu": 0.01},
    "geodesic": {"sigma": 2.5},
    "drlse": {"lambda": 3},
    "snake": {"alpha": 1},
    "snap": {"smoothness": 0.8},
}
IN_3D = [name for name in METHODS if 3 in METHODS[name].load().dimensions]
TRUTH = ball((90, 140), (44, 80), 26)
PIXELS = photographed(TRUTH, 0.05)
BOX = [{"kind": "box", "points": [[13, 49], [75, 111]]}]
CLICK = [{"kind": "click", "points": [[50, 74]]}]
every_method = pytest.mark.parametrize("method", METHODS)


def outline(pixels, seeds, method, **options):
    return core.segment(core.Image(pixels), seeds, method, **options).labels


def solver_for(pixels, seeds, method):
    image = core.Image(pixels)
    return make_solver(ContourProblem(image, read_seeds(seeds, image)), method)


@every_method
@pytest.mark.parametrize(
    "seeds", [BOX, CLICK, [*BOX, {**CLICK[0], "points": [[9, 9]], "label": 2}]]
)
def test_the_solver_contract(method, seeds):
    check_solver(lambda: solver_for(PIXELS, seeds, method), [PIXELS], {}, LIVE_CHANGE[method])


@pytest.mark.parametrize(
    ("method", "settings"),
    [("chan-vese", {"model": "smooth"}), *((m, {"narrow_band": False}) for m in IN_3D[1:])],
)
def test_the_solver_contract_in_other_forms(method, settings):
    check_solver(lambda: solver_for(PIXELS, BOX, method), [PIXELS], settings, LIVE_CHANGE[method])


@every_method
@pytest.mark.parametrize("seeds", [BOX, CLICK])
def test_it_finds_a_disc_and_stops_by_itself(method, seeds):
    result = core.segment(core.Image(PIXELS), seeds, method)
    assert dice(result.labels, TRUTH) > 0.97
    assert "limit" not in result.stop_reason
    assert len(result.history) == result.iterations + 1


@every_method
def test_scale_offset_and_polarity_do_not_matter(method):
    plain = outline(PIXELS, BOX, method)
    for changed in (PIXELS * 4000.0 - 1000, PIXELS.astype(float) * 1e-6 + 5):
        assert dice(outline(changed, BOX, method), plain) > 0.998
    assert dice(outline(-PIXELS, BOX, method), plain) > 0.98


@every_method
def test_colours_of_equal_brightness(method):
    image = core.Image(np.stack([PIXELS, 1 - photographed(TRUTH, 0.05, 1)], -1), channels=True)
    assert dice(core.segment(image, BOX, method).labels, TRUTH) > 0.97


@every_method
def test_an_object_at_the_border(method):
    truth = ball((70, 120), (8, 112), 30)
    seeds = [{"kind": "box", "points": [[-0.5, 78], [42, 119.5]]}]
    assert dice(outline(photographed(truth, 0.05), seeds, method), truth) > 0.96


@every_method
def test_missing_pixels(method):
    pixels = PIXELS.copy()
    pixels[::17, ::13] = pixels[:6] = np.nan
    assert dice(outline(pixels, BOX, method), TRUTH) > 0.96


@every_method
def test_two_labels_and_an_accepted_object(method):
    discs = [ball((80, 200), (40, column), 22) for column in (35, 100, 165)]
    pixels = photographed(np.any(discs, axis=0), 0.05)
    seeds = [{"kind": "click", "points": [[40, x]], "label": n} for n, x in ((3, 35), (7, 100))]
    keep = np.zeros(pixels.shape, np.uint16)
    keep[:30] = 1
    labels = outline(pixels, seeds, method, keep=keep)
    assert not labels[:30].any()
    for label, disc in zip((3, 7), discs, strict=False):
        assert dice(labels == label, disc & (keep == 0)) > 0.93


@every_method
@pytest.mark.parametrize("first", ["chan-vese", "snake"])
def test_a_result_seeds_another_method(first, method):
    seeds = [{"kind": "mask", "mask": outline(PIXELS, BOX, first)}]
    assert dice(outline(PIXELS, seeds, method), TRUTH) > 0.96


@pytest.mark.parametrize("method", IN_3D)
def test_a_volume_with_thick_slices(method):
    spacing = (2.5, 1, 1)
    truth = ball((28, 64, 72), (13, 30, 38), 22, spacing)
    image = core.Image(photographed(truth, 0.05), spacing)
    seeds = [{"kind": "box", "points": [[2, 5, 13], [24, 55, 63]]}]
    assert dice(core.segment(image, seeds, method).labels, truth) > 0.94


@pytest.mark.parametrize("method", IN_3D[1:])
def test_level_sets_split_and_merge(method):
    discs = ball((70, 130), (35, 35), 20) | ball((70, 130), (35, 95), 20)
    labels = outline(
        photographed(discs, 0.05), [{"kind": "box", "points": [[8, 8], [62, 122]]}], method
    )
    assert ndimage.label(labels)[1] == 2
    clicks = [{"kind": "click", "points": [[44, column]]} for column in (66, 94)]
    assert ndimage.label(outline(PIXELS, clicks, method))[1] == 1


@every_method
def test_every_field_can_be_shown_at_every_level(method):
    truth = flower(200)
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    seeds = [{"kind": "polygon", "points": 99.5 + 72 * np.c_[np.sin(turns), np.cos(turns)]}]
    run = Run(solver_for(photographed(truth), seeds, method), {})
    while not run.finished:
        for name in run.solver.fields:
            assert np.isfinite(
                run.solver.field(run.state, run.settings, name, Plane()).values
            ).all()
        assert "nan" not in repr(run.solver.equation(run.state, run.settings))
        run.advance(25)


@every_method
def test_extreme_settings_are_refused_or_stop(method):
    for parameter in METHODS[method].load().parameters:
        if isinstance(parameter, Number) and parameter.name != "max_iterations":
            for value in (parameter.minimum, parameter.maximum):
                try:
                    options = {parameter.name: value, "max_iterations": 60}
                    result = core.segment(core.Image(PIXELS), BOX, method, **options)
                except core.InputError as refusal:
                    assert "unstable" in str(refusal)
                else:
                    assert result.stop_reason
                    assert np.isfinite(result.history.to_numpy()).all()


def test_teaching_parts_textures_of_equal_brightness():
    pixels, truth, seeds = two_textures()
    for classifier in ("network", "logistic"):
        assert dice(outline(pixels, seeds, "auto", teach=classifier), truth) > 0.9


@pytest.mark.parametrize("radius", [7, 15, 22, 30, 38])
def test_a_click_in_the_middle_of_a_plain_object_gives_all_of_it(radius):
    shape, middle = (5 * radius, 11 * radius), 2.5 * radius
    disc, other = (ball(shape, (middle, column * radius), radius) for column in (2, 5.5))
    pixels = (disc | other) + np.random.default_rng(0).normal(0, 0.05, shape)
    click = {"kind": "click", "points": [[middle, 2 * radius]]}
    assert dice(outline(pixels, [click], "auto"), disc) > 0.97
