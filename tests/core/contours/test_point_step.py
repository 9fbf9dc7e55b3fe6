"""The arithmetic that is shown is the arithmetic that the solvers do."""

import numpy as np
import pytest

import core
from core.contours.levelset.smoothed_step import SmoothedStep
from core.contours.runs import make_solver
from core.contours.seeds import Seed
from core.contours.snake.events import Pin
from core.contours.snake.point_step import bilinear_weights, matrix_entries, snake_points
from core.contours.snake.step import implicit_step, sample
from core.contours.solver import ContourProblem
from core.imaging.boxes import Plane
from core.lesson_images import picture
from core.solving.run import Run

RING = Seed("ellipse", np.array([[20.0, 22], [108, 105]]))
LINE = Seed("line", np.array([[30.0, 40], [24, 64], [30, 90]]))


def run_of(seeds, method="snake", image=None, **settings):
    problem = ContourProblem(image or picture("star"), tuple(seeds))
    return Run(make_solver(problem, method), settings)


@pytest.mark.parametrize(
    ("seeds", "settings", "spacing"),
    [
        ([RING], {"preset": "textbook", "balloon": -0.3, "time_step": 0.7}, None),
        ([RING], {"scale": 2}, None),
        ([RING], {"gvf": True}, (1.0, 2.5)),
        ([LINE], {"ends": "free"}, None),
        ([LINE], {}, None),
        ([RING, Seed("box", np.array([[50.0, 50], [80, 80]]), label=2)], {}, None),
    ],
)
def test_a_points_numbers_add_up_to_the_next_step(seeds, settings, spacing):
    image = core.Image(picture("star").by_channel[..., 0], spacing=spacing)
    run = run_of(seeds, image=image, resample=False, **settings)
    run.advance(1)
    shown = [snake_points(run, (9, share)) for share in (0, 0.3, 0.6, 0.99)]
    run.advance(1)
    points = run.solver.outlines(run.state, Plane())[-1].points
    for step in (each.step for each in shown):
        np.testing.assert_allclose(step.after * step.unit, points[step.index], atol=1e-9)
        is_end = seeds == [LINE] and step.index in (0, len(points) - 1)
        assert is_end or "pin" not in step.forces
        forces = step.time_step * sum(step.forces.values())
        np.testing.assert_allclose(step.before + forces, step.after, atol=1e-5)
        outer = forces - step.time_step * step.forces["internal"]
        np.testing.assert_allclose(step.row_product, step.before + outer, atol=1e-5)
        np.testing.assert_allclose(step.weights @ step.corners, step.before)


def test_looking_leaves_the_run_as_it_was():
    watched, plain = run_of([RING]), run_of([RING])
    for _ in range(9):
        snake_points(watched, (0, 0.5))
        watched.advance(1)
        plain.advance(1)
    np.testing.assert_array_equal(*(run.state.chains[0].points for run in (watched, plain)))


def test_a_pinned_point_is_held():
    run = run_of([RING], preset="textbook", balloon=-0.3, resample=False)
    run.solver.apply(run.state, run.settings, Pin(tuple(run.state.chains[0].points[0])))
    step = snake_points(run, (0, 0)).step
    assert np.hypot(*step.forces["pin"]) > 0.1
    np.testing.assert_allclose(step.after, step.before, atol=1e-6)


@pytest.mark.parametrize("place", [(1.25, 2.5), (-3, 0.5), (3, 4), (2.5, 99)])
def test_the_weights_are_those_of_the_solvers_read(place):
    values, place = np.random.default_rng(0).random((1, 4, 5)), np.array(place, float)
    corners, weights = bilinear_weights(place, (4, 5))
    read = sample(values, (0.0, 0.0, 1.0, 1.0), place[None])
    assert weights @ values[0][tuple(corners.T)] == pytest.approx(read[0, 0])


@pytest.mark.parametrize("closed", [True, False])
def test_the_matrix_is_the_one_that_is_solved(closed):
    pushed = np.random.default_rng(0).random((9, 2))
    solved = implicit_step(pushed, closed, 0.3, 2.0, np.empty(0, np.int64), np.empty((0, 2)))
    np.testing.assert_allclose(matrix_entries(9, closed, 0.3, 2.0, np.arange(9)) @ solved, pushed)


@pytest.mark.parametrize("step", [SmoothedStep(1.5, True), SmoothedStep(1, False)])
def test_dirac_is_the_slope_of_heaviside(step):
    phi = np.linspace(-4, 4, 4001)
    np.testing.assert_allclose(np.gradient(step.heaviside(phi), phi), step.dirac(phi), atol=1e-4)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("drlse", {"mu": 0, "lambda": 0, "alpha": 0.1, "epsilon": 3, "edge_scale": 1e6}),
        ("chan-vese", {"mu": 0, "lambda1": 0, "lambda2": 0, "nu": 0.01}),
    ],
)
def test_dirac_is_the_solvers_own(method, settings):
    run = run_of([RING], method, preset="textbook", narrow_band=False, **settings)
    run.advance(3)
    before = run.solver.field(run.state, run.settings, "phi", Plane()).values
    shown = run.solver.equation(run.state, run.settings)
    run.advance(1)
    change = run.solver.field(run.state, run.settings, "phi", Plane()).values - before
    speed = shown[2][r"\Delta t"] * -shown[1]["b"]
    speed *= 8 / shown[2]["q"] if method == "chan-vese" else 1
    free = abs(before) < 2.9
    expected = speed * SmoothedStep.of(run.settings).dirac(before)
    np.testing.assert_allclose(change[free], expected[free], atol=2e-5)
    assert change[free].max() > 1e-3
