"""The window's layout, theme, start page, palette and equations."""

from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu
from skimage.color import deltaE_ciede2000, rgb2lab

import core
from core.solving.equation import Equation, Term
from gui.shell.palette import Palette
from gui.widgets import colours, theme
from gui.widgets.equation import EquationView

COIN = [(14, 303), (74, 367)]


def showing(workspace):
    return {title for title, panel in workspace.panels.items() if panel.isVisible()}


def share_of_pictures(window):
    views = window.front.shown_views()
    area = sum(v.width() * v.height() for k, v in views.items() if k not in ("Plots", "Equations"))
    return area / (window.width() * window.height())


def test_panels_take_turns_and_empty_ones_take_no_room(user):
    segment = user.segment
    user.window.resize(1366, 768)
    user.settle()
    assert showing(segment) == {"Method"}
    user.drag(COIN)
    user.settle()
    assert showing(segment) == {"Method", "Plots"}
    user.press(segment.next_button)
    user.settle()
    assert showing(segment) == {"Method", "Objects"}
    assert share_of_pictures(user.window) >= 0.6
    find = segment.docks.rail.widgetForAction(segment.panels["Draft"].action)
    user.press(find)
    assert showing(segment) == {"Draft", "Objects"}
    user.press(find)
    assert showing(segment) == {"Objects"}

    user.show(core.Image(np.random.default_rng(0).random((9, 20, 20))))
    assert "Image" in showing(segment)
    user.command("Surfaces in 3D")
    surfaces = segment.features["gui.segment.volume"].surfaces
    user.press(surfaces.fill)
    user.settle()
    assert surfaces.size() == segment.canvas.size()


def test_a_width_set_by_hand_is_kept(user):
    segment, panel = user.segment, user.segment.panels["Method"]
    user.settle()
    width, line = panel.width(), QPoint(panel.x() - 2, 200)
    QTest.mousePress(segment, Qt.MouseButton.LeftButton, pos=line)
    QTest.mouseMove(segment, line - QPoint(90, 0))
    user.settle()
    QTest.mouseRelease(segment, Qt.MouseButton.LeftButton, pos=line - QPoint(90, 0))
    user.settle()
    user.show(core.Image(np.random.default_rng(0).random((9, 20, 20))))
    assert segment.panels["Image"].width() == width + 90
    user.command("Reset layout")
    user.settle()
    assert segment.panels["Image"].width() == width


def test_a_narrow_window_keeps_every_control_of_the_toolbar(user):
    user.key("D")
    user.key("W")
    for width in (1366, 1100, 960):
        user.window.resize(width, 540)
        user.settle()
        toolbar = user.segment.toolbar
        assert user.window.width() == width >= toolbar.width() >= toolbar.sizeHint().width()


def test_a_tool_shows_its_options_and_no_menu_is_empty(user):
    radius = user.segment.seeds.options.radius
    assert not radius.isVisible()
    user.key("C")
    assert radius.isVisible()
    user.key("B")
    assert not radius.isVisible()
    for show in ("Learn", "Start page", "Segment"):
        user.command(show)
        for menu in user.window.menuBar().findChildren(QMenu):
            items = [each for each in menu.actions() if each.isVisible() and each.text()]
            assert items or not menu.menuAction().isVisible(), menu.title()


def test_the_start_page_and_the_palette_lead_to_work(user, answers):
    window = user.window
    user.key("Ctrl+0")
    page = window.features["gui.shell.start_page"].page
    assert page.isVisible() and not user.segment.isVisible()
    assert all(card.picture.exists() for shelf in page.shelves.values() for card in shelf.cards)
    answers.append(None)
    user.press(page.open_button)
    assert not answers
    user.press(page.shelves["Try a sample"].cards[1])
    user.wait_until(lambda: user.segment.name == "cell.png")
    assert user.segment.isVisible()
    user.key("Ctrl+0")
    assert "cell.png" in [button.text() for button in page.recent]

    user.command("Find a command…")
    palette = window.findChild(Palette)
    QTest.keyClicks(palette.query, "ellip")
    QTest.keyClick(palette.query, Qt.Key.Key_Return)
    assert user.segment.isVisible() and user.segment.tools["Ellipse"].isChecked()


def test_a_change_of_theme_reaches_the_plots(user):
    user.drag(COIN)
    user.settle()
    chart = user.segment.plots.charts[0]
    for name in ("Dark", "System"):
        user.command(name)
        user.settle()
        assert (chart.plot.backgroundBrush().color().lightness() < 128) == (name == "Dark")
        assert chart.curves["energy"].opts["pen"].color() == theme.ink()
        assert chart.curves["length"].opts["pen"].color() == colours.colour("length")


@pytest.mark.parametrize(
    "seen_as",  # Machado, Oliveira and Fernandes (2009), doi:10.1109/TVCG.2009.113
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ],
    ids=["protanopia", "deuteranopia"],
)
def test_colour_blind_people_can_tell_the_quantities_apart(seen_as):
    shades = {shade for shade in colours.QUANTITIES.values() if shade.startswith("#")}
    linear = np.array([QColor(shade).getRgbF()[:3] for shade in shades]) ** 2.2
    seen = rgb2lab((linear @ np.transpose(seen_as)).clip(0, 1) ** (1 / 2.2))
    assert min(deltaE_ciede2000(*pair) for pair in combinations(seen, 2)) > 8


def test_an_equation_wraps_and_survives_a_faulty_term(app, qtbot):
    view = EquationView()
    terms = [part for n in range(6) for part in (Term(f"w_{n} x_{n}", n / 7, "weight"), "+")]
    view.show_equations([Equation.of(Term("S", -1.5), "=", *terms, r"\frac{")])
    qtbot.waitUntil(lambda: view.ready, timeout=60_000)
    assert view.heightForWidth(200) > 2 * view.heightForWidth(900) > 0
    assert view.equations[0].terms[0].value_text == "−1.5"
    view.resize(900, 60)
    picture = view.grab().toImage()
    shades = {picture.pixel(x, y) for x in range(80, 200, 4) for y in range(60)}
    assert colours.colour("weight").rgb() in shades


def test_numbers_do_not_move_the_symbols_and_a_reserved_view_keeps_its_height(app, qtbot):
    view, symbols = EquationView(), []
    view.reserve("Nothing yet")
    view.resize(600, height := view.heightForWidth(600))
    for value in (1, -0.000123456):
        view.show_equations([Equation.of("g", "=", "1", "+", Term("k", value), "^2", Term("x", 2))])
        qtbot.waitUntil(lambda: view.ready, timeout=60_000)
        symbols.append(view.grab().toImage().copy(0, 0, 600, height // 2 - 6))
    assert symbols[0] == symbols[1]
    view.show_equations(view.equations * 6)
    assert view.heightForWidth(600) == view.heightForWidth(200) == height
