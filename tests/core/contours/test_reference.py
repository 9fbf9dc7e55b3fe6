"""Each compiled level set takes the same step as its whole-array form."""

import numpy as np
import pytest

import core
from core.contours.levelset import band, reference
from tests.core.contours.test_classics import run_of
from tests.support.phantoms import ball, photographed


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("narrow_band", [False, True])
@pytest.mark.parametrize("method", ["chan-vese", "geodesic", "drlse"])
def test_a_step_equals_the_whole_array_form(method, narrow_band, ndim, monkeypatch):
    image = core.Image(photographed(ball((32,) * ndim, (16,) * ndim, 8), 0.05))
    seeds = [{"kind": "ellipse", "points": [[6] * ndim, [24] * ndim]}]
    given = {"chan-vese": {"mu": 0.1}, "geodesic": {"balloon": 0.4}, "drlse": {"alpha": 1.5}}
    run = run_of(
        image, seeds, method, narrow_band=narrow_band, coarse_to_fine=False, **given[method]
    )
    run.advance(2)
    solver, state, grid = run.solver, run.state, run.state.grid
    phi = grid.view(state.phi).astype(float)
    if method == "chan-vese":
        pixels = grid.view(solver._pixels(grid))[0]
        c1, c2 = pixels[phi < 0].mean(), pixels[phi >= 0].mean()
        dt = (2 if narrow_band else 16) / (c1 - c2) ** 2
        fit = (pixels - c1) ** 2 - (pixels - c2) ** 2
        expected = reference.chan_vese_step(phi, fit, 0.1, dt, narrow_band)
    else:
        g = grid.view(solver.edges(grid, run.settings).maps[0])
        expected = reference.geodesic_step(phi, g, 0.4, 3)
        if method == "drlse":
            expected = reference.drlse_step(phi, g, 1.5, 0.2 / ndim, 5, 1.5, 2, narrow_band)
    monkeypatch.setattr(band, "redistance", lambda *_: None)
    solver.evolve(state, run.settings, state.band.all_chunks)
    inner = (slice(3, -3),) * ndim
    assert abs(expected - phi)[inner].max() > 0.1
    np.testing.assert_allclose(grid.view(state.phi)[inner], expected[inner], atol=5e-3)
