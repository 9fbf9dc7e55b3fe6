"""The classical methods read their defaults from the drawing, and say when they have failed."""

import numpy as np
import pytest
from scipy import ndimage

import core
from core.lesson_images import picture, truth
from core.measurement.comparison import dice
from core.samples import sample_path
from core.solving.stop import StopCode
from tests.core.contours.test_classics import circle, run_of, shape
from tests.support.phantoms import ball, flower, photographed

LEVEL_SETS = ["chan-vese", "geodesic", "drlse"]
every_method = pytest.mark.parametrize("method", [*LEVEL_SETS, "snake"])
SIZE = (128, 128)
DISC = ball(SIZE, (63.5, 63.5), 20)
BOX = shape("box", 39, 40, 88, 87)


def click(*point, label=1):
    return {"kind": "click", "points": [point], "label": label}


def shaky(radius):
    turns = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    radii = radius * np.random.default_rng(1).normal(1, 0.04, len(turns))
    return {"kind": "polygon", "points": 63.5 + (radii * [np.sin(turns), np.cos(turns)]).T}


def crowded():
    """A mottled disc on a slope, with a brighter neighbour that touches it."""
    mottle = ndimage.gaussian_filter(np.random.default_rng(2).normal(0, 1, SIZE), 2)
    pixels = photographed(DISC, 0.05) + 0.6 * mottle + np.linspace(0, 0.6, SIZE[1])
    return core.Image(pixels + 0.8 * ball(SIZE, (63.5, 103), 19))


def finished(image, seeds, method, **settings):
    run = run_of(image, seeds, method, **settings)
    run.finish()
    return run


@every_method
@pytest.mark.parametrize("seed", [shaky(26), shaky(15)], ids=["around", "within"])
def test_a_rough_outline_gets_better(method, seed):
    result = core.segment(crowded(), [seed], method)
    assert dice(result.labels, DISC) > 0.93
    assert result.stop_reason.startswith("converged")


@every_method
def test_auto_values_are_told_and_can_be_overridden(method):
    image = core.Image(np.dstack([-100 * crowded().pixels, np.ones(SIZE)]), channels=True)
    run = run_of(image, [shaky(15)], method)
    told = run.solver.automatic(run.state, run.settings)
    assert (told["preset"], told["direction"], told["polarity"]) == ("adaptive", "outwards", "dark")
    assert 30 < told["contrast"] < 70 and 1 < told["reach"] < 9
    assert told["channel_weights"] == pytest.approx((1, 0), abs=0.01)
    assert [name for name, value in told.items() if value is None] == ["threshold"]
    assert (
        np.count_nonzero(core.segment(image, [shaky(15)], method, direction="inwards").labels) < 760
    )
    with pytest.raises(core.InputError, match="needs 2 number"):
        run_of(image, [BOX], method, channel_weights="1, 0, 0")


def hostile_images():
    random, clean = np.random.default_rng(3), 100 * photographed(DISC, 0.07)
    hot = np.round(clean + 100).astype(np.uint16)
    hot[tuple(random.integers(0, 128, (2, 40)))] = hot[62, 62] = 65535
    air = np.arange(128) > 86
    return {
        "hot pixels": core.Image(hot),
        "loud channel": core.Image(np.dstack([random.normal(0, 900, SIZE), clean]), channels=True),
        "bright by air": core.Image(np.where(air, -1000, clean)),
        "dark by air": core.Image(np.where(air, -1000, -clean)),
    }


@every_method
@pytest.mark.parametrize("name", hostile_images())
def test_what_is_loud_does_not_hide_the_object(method, name):
    for seed in (click(60, 62), shape("box", 39, 40, 88, 90)):
        assert dice(core.segment(hostile_images()[name], [seed], method).labels, DISC) > 0.95


@every_method
def test_a_marked_hole_is_cleared(method):
    ring = ball(SIZE, (64, 64), 40) & ~ball(SIZE, (64, 64), 35)
    seeds = [shape("box", 20, 20, 108, 108), click(64, 102), click(64, 64, label=0)]
    assert (
        dice(core.segment(core.Image(photographed(ring, 0.03)), seeds, method).labels, ring) > 0.9
    )


@every_method
def test_a_small_circle_deep_in_a_plain_object_grows(method):
    assert dice(core.segment(picture("disc"), [circle(7)], method).labels, truth("disc")) > 0.97


@pytest.mark.parametrize("method", LEVEL_SETS)
@pytest.mark.parametrize("spacing", [(1, 1, 1), (5, 0.7, 0.7)])
def test_a_click_in_a_plain_volume(method, spacing):
    solid = ball(
        (16 if spacing[0] > 1 else 32, 48, 48), (8 if spacing[0] > 1 else 16, 24, 24), 12, spacing
    )
    pixels = solid + np.random.default_rng(0).normal(0, 0.06, solid.shape)
    result = core.segment(core.Image(pixels, spacing), [click(len(solid) // 2, 24, 24)], method)
    assert dice(result.labels, solid) > 0.9


@every_method
def test_a_click_on_a_dark_patch_of_a_coin_gives_the_coin(method):
    labels = core.segment(
        core.open_image(sample_path("coins.png")), [click(184, 336)], method
    ).labels
    assert dice(labels, ball(labels.shape, (186, 347), 31.5)) > 0.94


@every_method
def test_a_failure_is_not_called_converged(method):
    image = core.Image(photographed(DISC, 0.05))
    nothing = finished(image, [shape("ellipse", 2, 2, 40, 40)], method).stop
    assert nothing.code in (StopCode.STALLED, StopCode.COLLAPSED)
    assert "Draw" in nothing.message
    name, inwards = {"chan-vese": ("nu", 5), "drlse": ("alpha", 20)}.get(method, ("balloon", 20))
    inwards = -2.5 if method == "snake" else inwards
    plain = {"preset": "textbook", **({"edge_scale": 1} if method in LEVEL_SETS[1:] else {})}
    for push, code in ((inwards, StopCode.COLLAPSED), (-inwards, StopCode.FLOODED)):
        assert finished(image, [circle(30)], method, **plain, **{name: push}).stop.code is code


@pytest.mark.parametrize("preset", ["adaptive", "textbook"])
def test_gvf_enters_the_u_with_its_own_defaults(preset):
    seeds = [shape("box", 25, 25, 102, 102)]
    labels = core.segment(picture("u-shape"), seeds, "snake", gvf=True, preset=preset).labels
    assert dice(labels, truth("u-shape")) > 0.95
    assert not labels[:70, 60:66].any()


@pytest.mark.parametrize("size", [100, 700])
def test_a_magnetic_outline_follows_the_edge_between_its_clicks(size):
    petals, turns = flower(size), np.linspace(0, 2 * np.pi, 5, endpoint=False)
    tips = (size - 1) / 2 + 0.33 * size * np.column_stack([np.sin(turns), np.cos(turns)])
    image, seed = (
        core.Image(photographed(petals)),
        {"kind": "polygon", "points": tips, "refine": False},
    )
    straight = core.segment(image, [seed], "geodesic")
    assert straight.stop_reason == "kept as drawn"
    assert dice(straight.labels, petals) < 0.95
    assert dice(core.segment(image, [{**seed, "magnetic": True}]).labels, petals) > 1 - 2 / size
