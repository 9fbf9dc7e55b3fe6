"""What is shown is what is computed.

Each test takes the numbers under a solver's equations and the maps that it shows, puts them through
the whole-array form, and expects the solver's next step.
"""

import numpy as np
import pytest
from scipy import ndimage

import core
from core.contours.levelset import band, reference
from core.imaging.boxes import Plane
from tests.core.contours.test_classics import circle, points_of, run_of
from tests.support.phantoms import ball, photographed

FORMS = {
    "textbook": {"preset": "textbook"},
    "adaptive": {"preset": "adaptive", "coarse_to_fine": False},
}


def started(method, ndim, form, **settings):
    """On a ball that is too mottled to be plain, so that the adaptive form uses every term."""
    shape = (32 if ndim == 3 else 48,) * ndim
    pixels = photographed(ball(shape, np.divide(shape, 2), shape[0] / 4), 0.03)
    pixels += 0.12 * np.sin(np.indices(shape).sum(axis=0) / 2.5)
    seeds = [{"kind": "mask", "mask": ball(shape, np.divide(shape, 2), 0.3 * shape[0])}]
    run = run_of(core.Image(pixels), seeds, method, **FORMS[form], **settings)
    run.advance(2)
    return run, pixels


def numbers(run):
    equations = run.solver.equation(run.state, run.settings)
    return {term.tex: term.value for equation in equations for term in equation.terms}


def shown(run, name):
    """A map over the solver's whole region, slice by slice in a volume."""
    span, *others = run.state.grid.region
    planes = [Plane(0, z) for z in range(span.start, span.stop)] if others[1:] else [Plane()]
    cuts = [run.solver.field(run.state, run.settings, name, plane).values for plane in planes]
    return np.squeeze(cuts).astype(float)


def pressure(run):
    """b + ρS and τh, from the numbers under the equation."""
    n, settings = numbers(run), run.solver.filled(run.settings)
    assert (r"\tau" in n) == (settings["preset"] == "adaptive")
    speed = tether = 0
    if r"\rho" in n:
        contrast = settings["statistics"].contrast
        speed = (2 * contrast.likeness(shown(run, "blurred")[..., None]) - 1).clip(-1, 1)
    if r"\tau" in n:
        tether = n[r"\tau"] * settings["band"].excess.on(run.state.grid.sampling)
    return n["b"] + n.get(r"\rho", 0) * speed, tether


def assert_next(run, expected, redistance=False):
    grid, inner = run.state.grid, (slice(4, -4),) * expected.ndim
    assert abs(expected - shown(run, "phi"))[inner].max() > 0.05
    chunks = run.state.band.active = run.state.band.all_chunks
    if redistance:
        stored = grid.store(expected)
        band.redistance(
            stored, chunks, grid.strides, np.empty((len(chunks), grid.chunk_length), "f")
        )
        expected = grid.view(stored)
    run.advance()
    np.testing.assert_allclose(shown(run, "phi")[inner], expected[inner], atol=6e-3)


def every_form(test):
    return pytest.mark.parametrize("form", FORMS)(pytest.mark.parametrize("ndim", [2, 3])(test))


@every_form
def test_chan_vese(ndim, form):
    run, pixels = started("chan-vese", ndim, form, pressure=-0.02, lambda2=1.5)
    n, phi = numbers(run), shown(run, "phi")
    contrast = run.solver.filled(run.settings)["statistics"].contrast
    image = contrast.project(pixels[run.state.grid.region][..., None]) + 0.5
    assert (n["c_1"], n["c_2"]) == pytest.approx(
        (image[phi < 0].mean(), image[phi >= 0].mean()), 1e-3
    )
    fit = n[r"\lambda_1"] * (image - n["c_1"]) ** 2 - n[r"\lambda_2"] * (image - n["c_2"]) ** 2
    inflation, tether = pressure(run)
    dt = n[r"\Delta t"] / n["q"] * (1 if form == "adaptive" else 8)
    fit += tether - inflation
    expected = reference.chan_vese_step(phi, fit, n[r"\mu"], dt, form == "adaptive")
    assert_next(run, expected, form == "adaptive")


@every_form
def test_geodesic(ndim, form):
    run, _ = started("geodesic", ndim, form, curvature=0.7, advection=1.3)
    n, g = numbers(run), shown(run, "edges")
    inflation, tether = pressure(run)
    np.testing.assert_allclose(shown(run, "balloon"), g * inflation - tether, atol=1e-3)
    expected = reference.geodesic_step(
        shown(run, "phi"), g, inflation, tether, n[r"\Delta t"], n["w"], n["a"]
    )
    assert_next(run, expected, redistance=True)


@every_form
def test_drlse(ndim, form):
    run, _ = started("drlse", ndim, form)
    n, maps = numbers(run), (shown(run, "phi"), shown(run, "edges"))
    weights = n[r"\mu"], n[r"\lambda"], float(n[r"\delta_\epsilon"][4:]), n[r"\Delta t"]
    assert_next(run, reference.drlse_step(*maps, *pressure(run), *weights, form == "adaptive"))


def test_the_edge_indicator_follows_from_the_blurred_image():
    run, _ = started("geodesic", 2, "textbook")
    squared = (reference.gradient(shown(run, "blurred")) ** 2).sum(axis=0)
    expected = 1 / (1 + squared / run.solver.automatic(run.state, run.settings)["edge_scale"] ** 2)
    np.testing.assert_allclose(shown(run, "edges")[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_snake(form):
    run, _ = started("snake", 2, form, resample=False, time_step=0.8)
    n, before = numbers(run), points_of(run)

    def at_points(name):
        values = np.atleast_3d(run.solver.field(run.state, run.settings, name, Plane()).values)
        parts = np.moveaxis(values, -1, 0)
        return np.column_stack([ndimage.map_coordinates(part, before.T, order=1) for part in parts])

    normals = (np.roll(before, -1, 0) - np.roll(before, 1, 0))[:, ::-1] * [-1, 1]
    normals /= np.hypot(*normals.T)[:, None]
    force = at_points("force") + (at_points("balloon") if form == "adaptive" else n["b"]) * normals
    gap = run.state.chains[0].gap
    a, b = n[r"\alpha"] * n[r"\Delta t"] / gap**2, n[r"\beta"] * n[r"\Delta t"] / gap**4
    row = [b, -a - 4 * b, 1 + 2 * a + 6 * b, -a - 4 * b, b]
    matrix = sum(value * np.roll(np.eye(len(before)), at - 2, 1) for at, value in enumerate(row))
    run.advance()
    expected = np.linalg.solve(matrix, before + n[r"\Delta t"] * force)
    np.testing.assert_allclose(points_of(run), expected, atol=1e-4)


@pytest.mark.parametrize("radius", [12.5, 45])
def test_the_means_that_are_shown_are_those_of_the_image(radius):
    pixels = np.where(ball((128, 128), (63.5, 63.5), 30), 0, 255).astype(np.uint8)
    run = run_of(core.Image(pixels), [circle(radius)], "chan-vese", preset="textbook")
    notes = run.solver.field(run.state, run.settings, "fitted", Plane()).notes
    inside = shown(run, "phi") < 0
    means = pixels[inside].mean(), pixels[~inside].mean()
    assert (notes["c₁"].item(), notes["c₂"].item()) == pytest.approx(means, abs=0.01)
