from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from core import Image
from core.contours.seed_masks import rasterise_stroke
from core.document import edits
from core.document.classes import set_classes
from core.document.document import Document
from core.document.stored import document_to_tree
from core.formats.native.project import StoredProject, open_document, save_project
from core.imaging.boxes import Patch, Plane
from tests.support.phantoms import ball


def document_of(labels, spacing=None):
    document = Document(Image(np.zeros(labels.shape, np.uint8), spacing))
    document.edit("Start", Patch((0,) * labels.ndim, labels.astype(np.uint16)))
    return document


def after(document, edit, *arguments):
    document.commit(edit(document, *arguments))
    return document.labels


def restyle(document, label, **fields):
    document.edit("Style", objects={label: replace(document.objects[label], **fields)})


def stripes():
    return document_of(np.tile(np.repeat([1, 2, 3, 0], 5), (9, 1)))


MIDDLE_ROW = Patch((4, 0), np.ones((1, 20), bool))


@pytest.mark.parametrize("guard", [{"locked": True}, {"visible": False}])
def test_strokes_spare_locked_and_hidden_objects(guard):
    document = stripes()
    restyle(document, 2, **guard)
    assert after(document, edits.paint, MIDDLE_ROW, 1)[4, ::5].tolist() == [1, 2, 1, 1]
    assert after(document, edits.erase, MIDDLE_ROW)[4, ::5].tolist() == [0, 2, 0, 0]


def test_the_eraser_keeps_to_the_selection_if_it_touches_it():
    assert after(stripes(), edits.erase, MIDDLE_ROW, {3})[4, ::5].tolist() == [1, 2, 0, 0]


def test_merge_keeps_the_first_object_and_delete_drops_it():
    document = stripes()
    restyle(document, 1, name="Liver")
    assert after(document, edits.merge, [3, 1])[0, ::5].tolist() == [1, 2, 1, 0]
    assert [info.name for info in document.objects.values()] == ["Liver", "Object 2"]
    assert after(document, edits.delete, [1])[0, ::5].tolist() == [0, 2, 0, 0]
    assert list(document.objects) == [2]


@pytest.mark.parametrize("spacing", [(1, 1), (2, 0.5), (1, 1, 1), (2.5, 1, 1), (1, 1, 3)])
@pytest.mark.parametrize("distance", [1, 2.5, 4])
def test_grow_and_shrink_go_a_physical_distance(spacing, distance):
    shape = (48,) * len(spacing)
    mask = ball(shape, (4, 24, 24)[: len(shape)], 11, spacing)
    aspect = np.array(spacing) / min(spacing)
    wider = after(document_of(mask, spacing), edits.grow, [1], distance)
    assert (wider == (ndimage.distance_transform_edt(~mask, aspect) <= distance)).all()
    narrower = after(document_of(mask, spacing), edits.grow, [1], -distance)
    assert (narrower == (ndimage.distance_transform_edt(mask, aspect) > distance)).all()


def test_objects_that_grow_together_meet_halfway():
    document = document_of(np.array([[1, 0, 0, 0, 0, 0, 0, 2, 0, 3]] * 3))
    assert after(document, edits.grow, [1, 2], 5)[1].tolist() == [1, 1, 1, 1, 2, 2, 2, 2, 2, 3]


def test_shrinking_never_deletes():
    assert not edits.grow(stripes(), [2], -9).objects_after


@pytest.mark.parametrize("shape", [(30, 30), (30, 30, 30)])
def test_holes_fill_around_the_objects_in_them(shape):
    outer, hole, core = (ball(shape, (15,) * len(shape), radius) for radius in (12, 7, 2))
    labels = after(document_of((outer & ~hole) + 2 * core), edits.fill_holes, [1])
    assert (labels == outer + 1 * core).all()


def test_an_edit_in_one_slice_leaves_the_others():
    ring = ball((20, 20), (10, 10), 8) & ~ball((20, 20), (10, 10), 3)
    document = document_of(np.stack([ring] * 3))
    assert after(document, edits.fill_holes, [1], Plane(0, 1))[:, 10, 10].tolist() == [0, 1, 0]


@pytest.mark.parametrize("shape", [(60, 60), (60, 60, 60)])
def test_smoothing_takes_off_noise_and_keeps_the_size(shape):
    centre = (30,) * len(shape)
    truth = ball(shape, centre, 18)
    rough = ball(shape, centre, 18 + np.random.default_rng(0).uniform(-2, 2, shape))
    labels = after(document_of(rough), edits.smooth, [1], 2)
    assert (labels != truth).sum() < (rough != truth).sum() / 2
    assert labels.sum() == pytest.approx(rough.sum(), rel=0.002)


@pytest.mark.parametrize("plane", [Plane(), Plane(0, 4), Plane(2, 4)])
def test_a_cut_parts_two_touching_discs_and_loses_nothing(plane):
    mask = ball((30, 50), (15, 14), 12) | ball((30, 50), (15, 34), 10)
    left = np.broadcast_to(np.arange(50) < 25, mask.shape)
    if plane.axis is not None:
        mask, left = (np.stack([each] * 9, plane.axis) for each in (mask, left))
    document = document_of(mask)
    document.commit(set_classes(document, {1: "tumour"}))
    labels = after(document, edits.cut, np.array([[2, 24.5], [28, 24.5]]), plane)
    assert (labels == mask * (2 - left)).all()
    assert document.objects[2].category == "tumour"


def test_a_cut_across_one_arm_leaves_the_other_arm_and_islands():
    mask = np.zeros((30, 40), bool)
    mask[:, :5] = mask[:, 20:25] = mask[25:, :25] = mask[2:5, 32:35] = True
    labels = after(document_of(mask), edits.cut, np.array([[9.5, -3], [9.5, 9]]))
    assert (labels[:10, :5] == 2).all()
    assert (labels == 1).sum() == mask.sum() - 50


def test_a_class_has_one_spelling_and_one_colour():
    document = stripes()
    document.commit(set_classes(document, {1: "benign", 2: " Benign ", 3: "malignant"}))
    first, second, third = document.objects.values()
    assert (second.category, second.colour) == ("benign", first.colour)
    assert third.colour != first.colour


def random_edit(document, name, rng):
    image = document.image
    some = [label for label in document.objects if rng.random() < 0.6]
    path = rng.uniform(-2, 16, (2, image.ndim))
    stroke = rasterise_stroke(path, rng.uniform(0.5, 4), image)
    view = Plane() if image.ndim == 2 else Plane(int(rng.integers(3)), int(rng.integers(14)))
    plane = view if rng.random() < 0.5 else Plane()
    styled = {n: replace(document.objects[n], locked=bool(rng.random() < 0.5)) for n in some}
    return {
        "paint": lambda: edits.paint(document, stroke, [*some, *document.unused_labels(1)][0]),
        "erase": lambda: edits.erase(document, stroke, some),
        "delete": lambda: edits.delete(document, some[:1]),
        "merge": lambda: edits.merge(document, some),
        "fill": lambda: edits.fill_holes(document, some, plane),
        "smooth": lambda: edits.smooth(document, some, 1.5, plane),
        "grow": lambda: edits.grow(document, some, rng.uniform(-3, 3), plane),
        "cut": lambda: edits.cut(document, path[:, :2], view, some),
        "class": lambda: set_classes(document, {n: "ab"[n % 2] for n in some}),
        "lock": lambda: document.describe("Lock", objects=styled),
        "replace": lambda: document.describe(
            "Replace", Patch(stroke.origin, rng.integers(0, 6, stroke.values.shape))
        ),
    }[name]()


def state(document):
    return document.labels.tobytes(), dict(document.objects)


NAMES = "paint erase delete merge fill smooth grow cut class lock replace undo".split()  # noqa: SIM905


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([2, 3]), st.lists(st.sampled_from(NAMES), min_size=4), st.integers(0, 999))
def test_any_edits_reopen_equal_and_can_be_undone(tmp_path_factory, ndim, names, seed):
    rng, shape = np.random.default_rng(seed), (14,) * ndim
    start = ball(shape, (4,) * ndim, 4) + 2 * ball(shape, (10,) * ndim, 4)
    document = document_of(start, (2, 1, 1)[:ndim])
    states = [state(Document(document.image)), state(document)]
    for name in names:
        if name == "undo":
            document.undo()
            del states[len(document.undoable) + 1 :]
        else:
            locked = {n: document.labels == n for n, i in document.objects.items() if i.locked}
            document.commit(random_edit(document, name, rng))
            assert all(((document.labels == n) == mask).all() for n, mask in locked.items())
            states += [state(document)] * (len(document.undoable) + 1 - len(states))
        assert state(document) == states[-1]
        document_to_tree(document)  # as autosave does, so that unchanged blocks are shared
        assert set(np.unique(document.labels)) - {0} == set(document.objects)
        for label in document.objects:
            assert document.mask_of(label).values.sum() == (document.labels == label).sum()
    path = tmp_path_factory.getbasetemp() / "edited.contourlab"
    save_project(path, StoredProject({"segment": {"document": document_to_tree(document)}}))
    assert state(open_document(path)) == state(document)
    for earlier in reversed(states[:-1]):
        document.undo()
        assert state(document) == earlier
    for later in states[1:]:
        document.redo()
        assert state(document) == later
