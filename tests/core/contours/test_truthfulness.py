"""The panel, the equation, the energy plot and the stop all tell the same story."""

import numpy as np
import pytest
from scipy import ndimage

import core
from core.contours.methods import METHODS
from core.lesson_images import picture, truth
from core.measurement.comparison import dice
from core.solving.equation import number_text
from core.solving.stop import StopCode
from core.solving.uphill import uphill_note
from tests.core.contours.test_classics import circle, run_of, shape
from tests.core.contours.test_drawings import LEVEL_SETS, crowded, every_method, finished, shaky
from tests.support.phantoms import flower, photographed

NAMES = "alpha", "beta", "lambda", "mu", "rho", "tau", "epsilon", "sigma"
GREEK = dict(zip("αβλμρτεσ", NAMES, strict=True))


def tex_of(symbol):
    letter, rest = symbol[0], symbol[1:].translate(str.maketrans({"₁": "_1", "₂": "_2"}))
    return (
        r"\Delta t" if symbol == "Δt" else f"\\{GREEK[letter]}{rest}" if letter in GREEK else symbol
    )


@pytest.mark.parametrize("method", [*LEVEL_SETS, "snake", "snap"])
def test_the_equation_and_the_panel_agree_at_every_step(method):
    image = core.Image(photographed(flower(256), 0.2))
    run = run_of(image, [{"kind": "polygon", "points": shaky(45)["points"] * 2}], method)
    while not run.finished:
        panel = {**run.settings, **run.solver.automatic(run.state, run.settings)}
        shown = [t for each in run.solver.equation(run.state, run.settings) for t in each.terms]
        values = {term.tex: term.value_text for term in shown if term.value is not None}
        named = dict(text.split(" = ") for text in values.values() if " = " in text)
        compared = 0
        for each in run.solver.parameters:
            if each.symbol and (text := values.get(tex_of(each.symbol), named.get(each.symbol))):
                assert text == number_text(panel[each.name]), each.name
                compared += 1
        assert compared >= 3
        run.advance(7)


@every_method
def test_each_method_shows_its_energy_then_its_equation_then_its_step(method):
    run = run_of(picture("disc"), [circle(40)], method)
    captions = [each.caption[:4] for each in run.solver.equation(run.state, run.settings)]
    assert [each for each in captions if each in ("Ener", "Eule", "Step")] == [
        "Ener",
        "Eule",
        "Step",
    ]


@every_method
def test_a_positive_balloon_inflates(method):
    (parameter,) = (each for each in METHODS[method].load().parameters if each.label == "Balloon")
    still = {"lambda1": 0, "lambda2": 0} if method == "chan-vese" else {}
    for sign in (1, -1):
        settings = {parameter.name: sign, "max_iterations": 12, **still}
        area = finished(picture("disc"), [circle(15)], method, preset="textbook", **settings)
        assert sign * (area.history["area"][-1] - area.history["area"][0]) > 20


@pytest.mark.parametrize(
    ("method", "keyword", "pressure"),
    [
        ("snake", "balloon", 0.5),
        ("geodesic", "balloon", -0.5),
        ("drlse", "alpha", -0.5),
        ("chan-vese", "nu", -0.5),
    ],
)
def test_each_papers_own_keyword_keeps_its_sign(method, keyword, pressure):
    run = run_of(picture("disc"), [circle(40)], method, **{keyword: "0.5"})
    assert run.settings["pressure"] == pressure
    run.retune(**{keyword: "auto"})
    assert run.settings["pressure"] is None


@pytest.mark.parametrize("method", LEVEL_SETS)
@pytest.mark.parametrize("seed", [shaky(26), shaky(15), shape("box", 39, 40, 88, 83)])
def test_a_level_sets_energy_falls_on_each_grid(method, seed):
    run = finished(crowded(), [seed], method)
    assert "It rises" not in uphill_note(run)
    assert run.history["energy"][1] != run.history["energy"][0]


def test_the_plot_says_why_an_energy_rose():
    run = finished(picture("u-shape"), [shape("box", 29, 29, 98, 98)], "snake", gvf=True)
    assert "not the slope of any energy" in uphill_note(run)
    run = finished(picture("disc"), [circle(38)], "geodesic", preset="textbook")
    assert not uphill_note(run)
    run.retune(pressure=-2)
    run.advance(3)
    assert "where you made a change" in uphill_note(run)


@every_method
@pytest.mark.parametrize("seed", [shaky(26), shaky(15)])
def test_a_converged_contour_would_move_no_further(method, seed):
    run = finished(crowded(), [seed], method)
    area = run.history["area"][-1]
    assert run.stop.code is StopCode.CONVERGED
    run.retune(tolerance=0)
    run.advance(400)
    assert run.history["area"][-1] == pytest.approx(area, rel=0.01)


@pytest.mark.parametrize("method", [*LEVEL_SETS, "snake", "snap"])
@pytest.mark.parametrize(("blur", "slope"), [(0, 0), (0, 12), (1, 0), (2, 0)])
def test_a_box_on_noise_does_not_converge(method, blur, slope):
    for half in (7, 12, 20, 40):
        noise = ndimage.gaussian_filter(np.random.default_rng(half).normal(size=(160, 160)), blur)
        image = core.Image(noise + np.linspace(0, slope, 160))
        box = shape("box", 80 - half, 80 - half, 80 + half, 80 + half)
        assert finished(image, [box], method).stop.code is not StopCode.CONVERGED


def test_a_snake_that_tension_still_shrinks_has_not_converged():
    slack = {"preset": "textbook", "pressure": 0, "alpha": 0.1, "max_iterations": 300}
    run = finished(picture("disc"), [circle(55)], "snake", **slack)
    assert run.stop.code is StopCode.LIMIT
    assert np.diff(run.history["area"][-100:]).max() < 0


def test_a_snake_that_drops_a_cell_says_so():
    result = core.segment(picture("two-cells"), [shape("box", 24, 8, 104, 119)], "snake")
    assert 0.6 < dice(result.labels, truth("two-cells")) < 0.75
    assert "cannot split" in result.stop_reason


@pytest.mark.parametrize("settings", [{}, {"gvf": True}, {"preset": "textbook", "gvf": True}])
def test_a_drawn_line_that_was_found_is_not_stalled(settings):
    edge = np.hypot(*np.gradient(truth("u-shape").astype(float))) > 0.4
    image = core.Image(np.where(edge, 0, 255).astype(np.uint8))
    result = core.segment(image, [shape("box", 25, 25, 102, 102)], "snake", **settings)
    assert dice(result.labels, truth("u-shape")) > 0.8
    assert result.stop_reason.startswith("converged")
