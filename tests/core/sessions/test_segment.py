"""What Segment saves, with no window."""

import random
import subprocess
import sys

import numpy as np
import pytest

import core
from core.contours.seeds import read_seeds
from core.document.display import automatic_display
from core.document.document import Document
from core.document.outlining import Outlining
from core.formats.native.autosave import AutosaveFolder
from core.formats.native.lesson import open_lesson
from core.formats.native.project import StoredProject, read_project, save_project
from core.imaging.boxes import Patch, Plane
from core.sessions.outlining import with_groups
from core.sessions.project import Project, RecoveryInfo
from core.sessions.segment import SegmentState, Teaching, Views
from tests.conftest import ROOT
from tests.support.fuzzing import damaged_tree
from tests.support.solver_checks import assert_same

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def state():
    image = core.Image(np.random.default_rng(0).random((4, 8, 9, 2)), (3, 1, 1), channels=True)
    document = Document(image)
    document.add_objects("Accept", Patch((1, 2, 3), np.ones((2, 2, 2), np.uint16)))
    seeds = read_seeds([{"kind": "stroke", "points": [[2, 1, 1], [2, 5, 5]]}], image)
    state = SegmentState(document, automatic_display(image), slice_only=True)
    state.choose(method="geodesic", channels=(1,), settings={"geodesic": {"sigma": 2.0}})
    document.outlining = with_groups(document, Outlining(seeds, Plane(0, 2)), {}, [1])
    state.choose(teaching=Teaching(seeds, "logistic"))
    state.choose(
        views=Views("phi", ("trail",)), reference=[document.labels.copy()], auto_start=False
    )
    return state


def test_every_part_comes_back_from_a_file(state, tmp_path):
    save_project(tmp_path / "p.contourlab", StoredProject({"segment": state.to_tree()}))
    project = core.open_project(tmp_path / "p.contourlab")
    assert_same(project.segment.to_tree(), state.to_tree())
    plan = project.segment.plan
    assert (plan.method, plan.parameters, plan.plane) == ("geodesic", {"sigma": 2}, Plane(0, 2))
    assert (project.labels.sum(), project.objects[1].name) == (8, "Object 1")


def test_the_next_image_gets_the_set_up_and_none_of_the_work(state):
    following = state.followed_by(Document(state.image))
    assert (following.method, following.channels, following.views.map) == ("geodesic", (1,), "phi")
    assert (following.seeds, following.teaching.strokes, following.reference) == ((), (), None)
    assert state.followed_by(Document(core.Image(np.eye(3)))).channels is None


def test_a_damaged_part_costs_only_itself(state):
    opened = SegmentState.from_tree({**state.to_tree(), "reference": 3})
    assert (opened.reference, len(opened.document.objects)) == (None, 1)
    assert "reference" in opened.damage[0]


def test_damage_anywhere_is_refused_plainly(state):
    chance, refusals = random.Random(0), 0
    for _ in range(200):
        try:
            SegmentState.from_tree(damaged_tree(state.to_tree(), chance))
        except core.InputError:
            refusals += 1
    assert refusals


def test_a_project_of_version_1_opens_whole_without_qt():
    path = FIXTURES / "project-1.contourlab"
    script = "import core, sys; core.open_project(sys.argv[1]); sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, path], cwd=ROOT, check=True)
    project, stored = core.open_project(path), read_project(path).workspaces["segment"]
    assert [info.name for info in project.objects.values()] == ["=1+1", "Object 2"]
    written = project.segment.to_tree()
    assert [seed["points"] for seed in written["seeds"]] == [s["points"] for s in stored["seeds"]]
    for key in ("method", "settings", "slice_only", "auto_start"):
        assert written[key] == stored[key]
    assert stored["display"].items() <= written["display"].items()


def test_an_autosave_of_version_1_opens_whole():
    stored = AutosaveFolder(FIXTURES / "autosave-1").read()
    project, place = Project.from_stored(stored), RecoveryInfo.from_notes(stored.notes)
    assert (len(project.objects), len(project.segment.seeds)) == (1, 1)
    assert (place.name, place.study) == ("Recovered", None)


def test_a_lesson_of_version_1_opens_with_its_finder_strokes_and_reference():
    state = SegmentState.from_tree(open_lesson(FIXTURES / "segment-1.lesson").setup)
    assert not state.damage
    assert (state.plan.method, state.plan.parameters) == ("chan-vese", {"max_iterations": 50})
    assert (len(state.document.objects), state.proposals.count, state.reference[0].max()) == (
        3,
        5,
        8,
    )
    assert (len(state.proposals.rejected), len(state.teaching.strokes)) == (1, 2)
    assert (state.views.map, state.image.spacing) == ("phi", (0.5, 0.5))
    assert state.finder.find(state.image).max() == 8
