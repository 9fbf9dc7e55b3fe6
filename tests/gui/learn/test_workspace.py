import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF

import core
from core.learning.datasets import DATASETS, TITLES
from gui.running.worker import FLAT_OUT
from tests.gui.user import RIGHT


@pytest.fixture
def learn(user):
    """Still at work on its first table, which most tests replace."""
    user.key("Ctrl+2")
    user.window.front.player.set_speed(FLAT_OUT)
    return user.window.front


def load(user, name):
    user.choose(user.window.front.data_panel.source, name)
    user.settle()


@pytest.mark.parametrize("first", range(3))
def test_every_view_of_every_built_in_table(user, learn, first):
    learn.panes[0].set_active(False)  # its view is among those of the other
    for name in list(TITLES)[first::3]:
        load(user, name)
        look_at_every_view(user, learn, learn.panes[1])


def look_at_every_view(user, learn, pane):
    for index in range(pane.menu.count()):
        user.choose(pane.menu, pane.menu.itemData(index))
        for step in (1, 0, 10**6):
            learn.player.seek(step)
            user.settle()
            pane.grab()
        is_offered = pane.menu.model().item(index).isEnabled()
        assert pane.view.message.isHidden() == is_offered or pane.chosen == "sweep", pane.chosen
    assert not user.window.banner.message


def test_three_classes(user, learn, tmp_path):
    user.settle()
    table = DATASETS["blobs"].make()
    table.assign(**{"class": np.where(table["x2"] > 1, "<b>C", table["class"])}).to_csv(
        tmp_path / "a.csv", index=False
    )
    user.window.open_path(tmp_path / "a.csv")
    user.settle()
    assert set(learn.panes[0].view.picture.classes.ravel()) == {0, 1, 2}
    assert "&lt;b&gt;C" in learn.panes[0].view.caption.text()
    for view in ("scores", "steps", "terrain", "predictions", "coefficients"):
        user.choose(learn.panes[1].menu, view)
        user.settle()
    assert learn.panes[1].view.table.rows.titles == ["<b>C", "A", "B"]


def test_points_are_added_dragged_and_removed(user, learn):
    def at(x, y):
        return view.points.on_screen([x, y])

    def table():
        user.settle()
        return learn.session.task.table

    load(user, "and")
    view = learn.panes[0].view
    user.choose(view.mode, 1)
    user.click_widget(view.plot.viewport(), at(0.7, 0.8))
    np.testing.assert_allclose(table().iloc[-1], [0.7, 0.8, 1], atol=0.01)
    user.click_widget(view.plot.viewport(), at(0.7, 0.8), to=at(0.2, 0.1))
    np.testing.assert_allclose(table().iloc[-1], [0.2, 0.1, 1], atol=0.01)
    assert "not separated" in learn.player.frame.stop_reason
    user.click_widget(view.plot.viewport(), at(0.2, 0.1), RIGHT)
    assert len(table()) == 4
    user.key("Ctrl+Z")
    assert len(table()) == 5
    assert learn.unsaved


def test_a_click_on_the_loss_surface_sets_the_start(user, learn):
    load(user, "noisy-curve")
    user.choose(learn.panes[1].menu, "terrain")
    user.settle()
    view = learn.panes[1].view
    start = view.surface.minimum + 0.3 * view.surface.grid.focus[2]
    user.click_widget(
        view.plot.viewport(), view.plot.getViewBox().mapViewToScene(QPointF(*start)).toTuple()
    )
    user.settle()
    np.testing.assert_allclose(view.surface.path[0], start, atol=0.05)
    np.testing.assert_allclose(view.surface.path[-1], view.surface.minimum, atol=1e-4)


@pytest.mark.parametrize("method", ["logistic", "network"])
def test_the_slope_along_a_typed_direction_is_the_learners_own_and_is_stored(user, learn, method):
    user.settle()
    setup = {"question": {"builtin": "xor"}, "method": method, "auto_start": False}
    learn.restore(setup | {"views": ["terrain", "slope"], "surface_weights": [1, 2]})
    learn.session.retune({"initial_weights": (0, 1, 2)} if method == "logistic" else {})
    user.settle()
    user.type_into(learn.panes[1].view.angle, "90")
    stored = learn.snapshot()
    learn.restore(setup)
    learn.restore(stored)
    user.settle()
    frame, surface, slope = learn.player.frame, *(pane.view for pane in learn.panes)
    weights = np.array(surface.surface.start)
    weights[1:3] = surface.surface.path[-1]
    gradient = frame.solver.gradient(weights, frame.settings, np.arange(4, dtype=np.int32))
    assert slope.found.slope == surface.found.slope == pytest.approx(gradient[2])
    assert gradient[2] != pytest.approx(gradient[1])

    user.choose(learn.panes[1].menu, "table")
    assert surface.found is None and not surface.direction.line.isVisible()


def test_the_preview_asks_about_a_doubtful_mark_and_corrects_a_type(user, learn, tmp_path):
    user.settle()
    rows = [f"{n};{n % 3};1.{250 + n};{'ab'[n > 14]}" for n in range(30)]
    (tmp_path / "a.csv").write_text("\n".join(["id;ward;size;kind", *rows]))
    user.window.open_path(tmp_path / "a.csv")
    user.settle()
    preview = learn.files.preview
    assert "decimal mark" in preview.message.text()
    assert not preview.open_button.isEnabled()
    user.choose(preview.menus["decimal"], ",")
    user.settle()
    header = preview.table.horizontalHeader()
    user.click_widget(header.viewport(), (header.sectionViewportPosition(1) + 20, 8))
    user.settle()
    user.press(preview.open_button)
    user.settle()
    task = learn.session.task
    assert task.table["size"][0] == 1250
    assert (task.target, task.features, task.number_features) == (
        "kind",
        ("ward", "size"),
        ["size"],
    )
    assert learn.data_panel.features.topLevelItem(0).text(1) == "left out"


def test_a_model_is_saved_and_predicts(user, learn, answers, tmp_path):
    load(user, "house-prices")
    table = learn.session.task.table.head(4).assign(district="island")
    table.to_csv(tmp_path / "new.csv", index=False)
    answers += [tmp_path / "model.json", tmp_path / "new.csv", tmp_path / "out.csv"]
    for command in ("Model…", "Predict on a table…"):
        user.command(command)
        user.settle()
    assert "'island' unseen" in user.window.banner.message
    with pytest.warns(UserWarning, match="unseen"):
        expected = core.open_model(tmp_path / "model.json").predict(table)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["predicted_price"], expected)


def test_a_question_that_cannot_be_put_names_the_cause(user, learn):
    user.settle()
    user.press(learn.data_panel.none)
    user.settle()
    assert "no feature" in user.window.banner.message
    user.press(learn.data_panel.all)
    user.settle()
    assert learn.player.frame.finished
    assert not user.window.banner.message


def test_units_and_layers_are_added_on_the_diagram_and_two_sizes_are_compared(user, learn):
    user.settle()
    learn.session.state.auto_start = False
    view = learn.panes[1].view
    for button in (view.unit_buttons[0][1], view.unit_buttons[1][0], view.add_layer):
        user.press(button)
    user.settle()
    assert learn.method_panel.form.editor("hidden").text() == "9, 7, 4"
    user.command("Compare two runs")
    user.choose(learn.panes[0].menu, "wiring")
    user.settle()
    user.press(learn.second_pane.view.drop_layer)
    user.settle()
    user.key(".")
    user.settle()
    assert learn.session.comparison.titles() == [
        "Network, hidden units 9, 7, 4",
        "Network, hidden units 9, 7",
    ]
    stored = learn.snapshot()
    user.command("Compare two runs")
    user.settle()
    assert (learn.player.frame.sides, learn.second_pane.isVisible()) == ((), False)
    learn.restore(stored)
    user.settle()
    assert [side.step for side in learn.player.frame.sides] == [1, 1]
    assert len(learn.second_pane.view.network.weights) == 3
