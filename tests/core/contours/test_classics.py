"""The cases that the methods' authors showed, and what theory demands."""

import numpy as np
import pytest
from scipy import ndimage

import core
from core.contours.runs import make_solver
from core.contours.seeds import read_seeds
from core.contours.snake.gvf import gradient_vector_flow
from core.contours.solver import ContourProblem
from core.imaging.boxes import Plane
from core.lesson_images import picture, truth
from core.measurement.comparison import dice
from core.solving.run import Run
from tests.benchmarks import peers
from tests.support.phantoms import ball, flower, photographed, spiral, vessels

TEXTBOOK = {"narrow_band": False, "coarse_to_fine": False}
PLAIN_SNAKE = {"balloon": 0, "coarse_to_fine": False}


def shape(kind, *corners):
    return {"kind": kind, "points": [corners[:2], corners[2:]]}


def circle(radius, row=63.5, column=63.5):
    return shape("ellipse", row - radius, column - radius, row + radius, column + radius)


def run_of(image, seeds, method, **settings):
    return Run(make_solver(ContourProblem(image, read_seeds(seeds, image)), method), settings)


def points_of(run):
    return run.solver.outlines(run.state, Plane())[0].points


@pytest.fixture
def classic(shared_data):
    return lambda name: core.open_image(shared_data / "classic" / name)


def test_one_snake_step_is_a_dense_solve():
    alpha, beta, dt = 0.7, 3.0, 0.8
    settings = {"alpha": alpha, "beta": beta, "time_step": dt, "sigma": 4, "resample": False}
    run = run_of(picture("disc"), [circle(35, 61, 66)], "snake", **settings, **PLAIN_SNAKE)
    before = points_of(run)
    force = run.solver.field(run.state, run.settings, "force", Plane()).values
    pull = np.column_stack(
        [ndimage.map_coordinates(f, before.T, order=1) for f in force.T.swapaxes(1, 2)]
    )
    gap = np.hypot(*(np.roll(before, 1, axis=0) - before).T).mean()
    a, b = alpha * dt / gap**2, beta * dt / gap**4
    row = {-2: b, -1: -a - 4 * b, 0: 1 + 2 * a + 6 * b, 1: -a - 4 * b, 2: b}
    matrix = sum(value * np.roll(np.eye(len(before)), at, axis=1) for at, value in row.items())
    run.advance()
    np.testing.assert_allclose(
        points_of(run), np.linalg.solve(matrix, before + dt * pull), atol=1e-4
    )


@pytest.mark.parametrize("radius", [22, 38])
def test_a_snake_falls_into_the_well_from_either_side(radius):
    result = core.segment(picture("disc"), [circle(radius)], "snake", sigma=5, **PLAIN_SNAKE)
    assert dice(result.labels, truth("disc")) > 0.95


def test_gvf_enters_the_u_that_a_plain_snake_bridges(classic):
    image = classic("U64.pgm")
    plain = core.segment(image, [circle(24, 32, 32)], "snake", balloon=0).labels
    led = core.segment(image, [circle(24, 32, 32)], "snake", gvf=True).labels
    assert plain[26:32, 31].all()
    assert not led[:31, 31].any()
    assert led[30, 20] and led[30, 42] and led[40, 31]


def test_gvf_closes_the_gaps_of_the_room(classic):
    seeds = [circle(24, 32, 32)]
    labels = core.segment(classic("room.pgm"), seeds, "snake", gvf=True).labels
    rows = np.flatnonzero(labels[:, 32])
    walls = np.flatnonzero(classic("room.pgm").pixels[:, 25] == 0)
    np.testing.assert_allclose(rows[[0, -1]], walls[[0, -1]], atol=1.5)


def test_gvf_is_where_the_papers_diffusion_ends():
    edges = ndimage.gaussian_gradient_magnitude(ball((40, 48), (20, 22), 11).astype(float), 1)
    gradient = np.stack(np.gradient(edges / edges.max()))
    expected = peers.numpy_gvf(gradient, 0.2, 6000)
    np.testing.assert_allclose(gradient_vector_flow(gradient, 0.2), expected, atol=2e-3)


@pytest.mark.parametrize("ends", ["fixed", "free"])
def test_an_open_snake(ends):
    rows, columns = np.mgrid[:60, :100]
    edge = 30 + 3 * np.sin(np.arange(100) / 12)
    seeds = [{"kind": "line", "points": [[27, 10], [27, 90]]}]
    image = core.Image(photographed(rows > edge[columns], 0.02))
    run = run_of(image, seeds, "snake", ends=ends, sigma=3)
    run.finish()
    points = points_of(run)
    assert abs(points[:, 0] - np.interp(points[:, 1], np.arange(100), edge))[5:-5].max() < 1
    assert np.allclose(points[[0, -1]], seeds[0]["points"]) == (ends == "fixed")


def test_drlse_splits_over_two_cells(classic):
    published = {"alpha": 1.5, "time_step": 5, "edge_scale": 1, **TEXTBOOK}
    for limit in (200, 5000):
        seeds = [shape("box", 9, 9, 54, 74)]
        result = core.segment(
            classic("twocells.bmp"), seeds, "drlse", max_iterations=limit, **published
        )
        pieces, count = ndimage.label(result.labels)
        assert count == 2
        assert np.bincount(pieces.ravel())[1:].min() > 430
    assert result.stop_reason.startswith("converged")


def test_drlse_merges_two_seeds_in_the_gourd(classic):
    image, seeds = (
        classic("gourd.bmp"),
        [shape("box", 24, 19, 34, 24), shape("box", 24, 39, 34, 49)],
    )
    published = {"alpha": -3, "time_step": 1, "sigma": 0.8, "edge_scale": 1, **TEXTBOOK}
    labels = core.segment(image, seeds, "drlse", **published).labels
    assert ndimage.label(labels)[1] == 1
    assert (
        dice(
            labels, image.by_channel[..., 0] < (image.pixels.min() + float(image.pixels.max())) / 2
        )
        > 0.95
    )


def test_drlse_follows_the_equation_in_numpy():
    pixels = photographed(flower(96), 0.02)
    seeds = [{"kind": "click", "points": [[47.5, 47.5]], "radius": 9.6}]
    same = {"alpha": -3, "time_step": 1, "edge_scale": 0.03, "max_iterations": 30, **TEXTBOOK}
    labels = core.segment(core.Image(pixels), seeds, "drlse", **same).labels
    assert dice(labels, peers.numpy_drlse(pixels, 30)) > 0.97


def test_an_unstable_drlse_is_refused():
    with pytest.raises(core.InputError, match=r"μΔt is 0\.25"):
        core.segment(picture("disc"), [circle(40)], "drlse", mu=0.25, time_step=1)


@pytest.mark.parametrize(
    ("seed", "large"),
    [
        (circle(45), [1, 0]),
        (circle(15), [0, 1]),
        (circle(30, 80, 80), [1, 1]),
        (circle(30), [0, 0]),
    ],
)
def test_the_four_fitting_cases(seed, large):
    history = run_of(picture("disc"), [seed], "chan-vese", **TEXTBOOK).history
    assert [history[name][0] > 100 for name in ("inside", "outside")] == large


@pytest.mark.parametrize("form", [{}, TEXTBOOK])
def test_a_box_across_the_airplane_gives_all_of_it(classic, form):
    image = classic("airplane.jpg")
    labels = core.segment(image, [shape("box", 110, 140, 225, 280)], "chan-vese", **form).labels
    assert dice(labels, image.by_channel.mean(axis=-1) < 100) > 0.97


def test_only_the_textbook_form_finds_holes_and_unseeded_objects():
    ring = ball((90, 150), (45, 45), 30) & ~ball((90, 150), (45, 45), 12)
    objects = ring | ball((90, 150), (45, 120), 16)
    image, seeds = core.Image(photographed(objects, 0.03)), [circle(36, 45, 45)]
    assert dice(core.segment(image, seeds, "chan-vese", **TEXTBOOK).labels, objects) > 0.98
    assert not core.segment(image, seeds, "chan-vese").labels[:, 100:].any()


@pytest.mark.parametrize("make", [vessels, spiral])
def test_the_fast_form_keeps_thin_structures(make):
    objects, start = make(256)
    image, seeds = core.Image(photographed(objects, 0.02)), [{"kind": "click", "points": [start]}]
    fast, textbook = (
        core.segment(image, seeds, "chan-vese", **form).labels for form in ({}, TEXTBOOK)
    )
    assert dice(fast, objects) > max(dice(textbook, objects) - 0.005, 0.98)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("snake", {"sigma": 5, "resample": False, **PLAIN_SNAKE}),
        ("chan-vese", {"mu": 0.1, "time_step": 0.5, **TEXTBOOK}),
        ("chan-vese", {"mu": 0.1, "coarse_to_fine": False}),
        ("geodesic", {"balloon": 0.3, "time_step": 1, **TEXTBOOK}),
        ("drlse", {"alpha": 1.5, "time_step": 0.2, "final_steps": 0, **TEXTBOOK}),
    ],
)
def test_the_energy_falls(method, settings):
    energy = core.segment(picture("disc"), [circle(38)], method, **settings).history["energy"]
    assert np.diff(energy).max() < 0.01 * (energy.iloc[0] - energy.iloc[-1])
