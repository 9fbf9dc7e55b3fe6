import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import core
from core.contours.runs import make_solver
from core.contours.seeds import read_seeds
from core.contours.solver import ContourProblem
from core.measurement.comparison import dice
from core.solving.run import Run

Y, X = np.indices((160, 160))
DISC = np.hypot(Y - 80, X - 120) < 13


def click(pixels, point=(80, 120), **more):
    return core.segment(core.Image(pixels, **more), [{"kind": "click", "points": [point]}])


def noisy(values):
    return ndimage.gaussian_filter(values * 1.0, 0.8) + np.random.default_rng(0).normal(
        0, 7, values.shape
    )


@pytest.mark.parametrize("beyond", [-1000, 1500])
def test_air_or_bone_beside_an_object_does_not_hide_it(beyond):
    body = np.hypot(Y - 80, X - 70) < 68
    assert dice(click(noisy(np.where(body, 40 + 45 * DISC, beyond))).labels, DISC) > 0.93


def test_hot_pixels_do_not_hide_a_dim_object():
    pixels = noisy(100 + 60 * DISC).astype(np.uint16)
    pixels[np.random.default_rng(1).random(Y.shape) < 0.003] = 65535
    assert dice(click(pixels).labels, DISC) > 0.93


@pytest.mark.parametrize(
    ("point", "area"), [((263, 300), 1950), ((193, 212), 1740), ((54, 44), 1350)]
)
def test_a_click_on_a_relief_gives_the_whole_coin(point, area):
    assert np.count_nonzero(click(data.coins(), point).labels) == pytest.approx(area, rel=0.1)


@pytest.mark.parametrize(
    "corners", [[(28, 305), (76, 365)], [(24, 305), (76, 365)], [(28, 300), (80, 372)]]
)
def test_a_box_that_clips_a_coin_gives_the_whole_coin(corners):
    found = core.segment(core.Image(data.coins()), [{"kind": "box", "points": corners}]).labels
    assert dice(found, np.hypot(*(np.indices(found.shape).T - (43.6, 334.5)).T) < 28.8) > 0.95


def test_taking_the_background_is_not_called_converged():
    assert click(np.uint8(200) * DISC, (30, 30)).stop_reason.startswith(("flooded", "stalled"))


def test_a_step_is_what_the_equation_shows():
    image = core.Image(noisy(30 * DISC))
    seeds = read_seeds([{"kind": "box", "points": [[64, 104], [96, 136]]}], image)
    run = Run(make_solver(ContourProblem(image, seeds), "auto"), {"looseness": 0.2})
    run.advance(3)
    dual, primal = run.solver.equation(run.state, run.settings)
    level = run.state.objects[0].levels[0]
    cell = tuple(np.argwhere(level.phi == primal[r"\phi"])[0])
    run.advance()

    p = np.add(dual["p"], dual[r"\sigma"] * np.array(dual[r"\nabla\bar\phi"]))
    p *= min(1, dual[r"\mu"] * dual["g"] / np.linalg.norm(p))
    tau, pull = primal[r"\tau"], primal[r"\mathrm{div}\,p'"] + primal["f"] - primal["4b"]
    assert primal["4b"] == pytest.approx(0.8)
    assert level.dual[1:, 0, *cell] == pytest.approx(p, abs=1e-4)
    assert level.phi[cell] == pytest.approx((primal[r"\phi"] + tau * pull) / (1 + tau), abs=1e-4)


def test_a_long_stroke_in_a_stack_of_two_slices():
    image = core.Image(np.stack([noisy(30 * DISC)] * 2))
    seeds = [{"kind": "stroke", "points": [[0, 80, 5], [0, 80, 230]], "depth": "auto", "axis": 0}]
    assert core.segment(image, seeds).labels[0, 80, 120]


@pytest.mark.parametrize(("point", "label"), [((4, 40, 62), 1), ((4, 40, 58), 0)])
def test_a_click_on_a_finished_wall_changes_only_what_it_asks_for(point, label):
    radius = np.broadcast_to(np.hypot(*(np.indices((80, 80)) - 40.0)), (9, 80, 80))
    wall = (radius > 14) & (radius < 20)
    image = core.Image(noisy(np.where(radius <= 14, 90.0, 25.0 * wall)), (8, 1, 1))
    click = {"kind": "click", "points": [point], "label": label, "depth": "auto"}
    found = core.segment(image, [{"kind": "mask", "mask": wall, "refine": False}, click]).labels > 0
    assert found[point] == label
    assert (found != wall).sum() < 0.1 * wall.sum()
    assert ((found != wall) & (found != label)).sum() < 0.01 * wall.sum()
