import numpy as np
import pytest

import core
from core.document.document import Document
from core.imaging.boxes import Patch
from core.measurement.lineage import infer_parents
from core.segmentation import track_edits
from tests.support.films import film, filmed, marked_film, merged, scrambled, tracking_scores
from tests.support.phantoms import ball


def parents_in(table):
    return dict(table.loc[table["parent"] > 0, ["label", "parent"]].to_numpy().tolist())


def test_tracks_survive_missed_frames_and_divisions():
    truth, parents = film(12, 20, dividing=0.04)
    found = scrambled(truth, missed=0.03)
    image = core.Image(truth, frames=True)
    tracked = core.track(image, found)
    assert len(np.unique(tracked.astype(int) << 16 | truth * (found > 0))) <= truth.max() + 2
    assert abs(int(tracked.max()) - int(truth.max())) <= 1
    table = core.measure(image, tracked)
    assert tracking_scores(truth, parents, tracked, parents_in(table))[1:] == (1, 0)


def test_nuclei_that_were_seen_as_one_are_parted():
    truth, _ = film(8, 20, dividing=0, room=4)
    image, found = core.Image(truth, frames=True), scrambled(merged(truth, 0.2))
    whole, parted = (core.track(image, found, split=split) for split in (False, True))
    assert tracking_scores(truth, {}, whole, {})[0] < 0.9
    assert tracking_scores(truth, {}, parted, {})[0] > 0.97


def test_daughters_that_were_first_seen_as_one_are_parted_and_their_parent_is_not():
    found = np.zeros((9, 60, 120), np.uint16)
    for frame, gap in zip(found, [0, 0, 0, 6, 6, 7, 8, 9, 10], strict=True):
        for number, x in enumerate(range(10, 120, 25), 3):
            frame[ball(frame.shape, (48, x), 8)] = number
        for number, x in ((1, 60 - gap), (1 + (gap > 7), 60 + gap)):
            frame[ball(frame.shape, (20, x), 6.5 if gap else 8.5)] = number
    tracked = core.track(core.Image(found, frames=True), found, split=True)
    assert [len(np.unique(frame[20])) - 1 for frame in tracked] == [1] * 3 + [2] * 6
    assert len(infer_parents(tracked)) == 2


def test_finding_the_rest_of_a_film_gives_each_track_one_label():
    truth, _ = film(5, 10, dividing=0)
    examples = np.zeros_like(truth)
    examples[2] = truth[2] * (truth[2] <= 3)
    labels = core.find_rest(core.Image(filmed(truth), frames=True), examples)
    assert len(np.unique(labels)) == 11
    assert tracking_scores(truth, {}, labels, {})[0] == 1
    assert (labels[examples > 0] == examples[examples > 0]).all()


def test_speed_is_in_real_units_across_a_gap():
    labels = np.zeros((4, 8, 30), np.uint8)
    for frame in (0, 1, 3):
        labels[frame, 2:6, 2 + 3 * frame : 6 + 3 * frame] = 1
    table = core.measure(core.Image(labels, (1, 2, 2), unit="um", frames=True, interval=30), labels)
    assert table["time (s)"].tolist() == [0, 30, 90]
    assert table["speed (µm/s)"][1:].tolist() == pytest.approx([0.2, 0.2])


def test_links_can_be_cut_and_joined_into_tracks_and_divisions():
    labels = np.zeros((6, 10, 30), np.uint16)
    labels[:, 2:6, 2:6], labels[3:, 2:6, 22:26] = 1, 2
    document = Document(core.Image(labels, frames=True))
    document.edit("Import", Patch((0, 0, 0), labels))
    document.commit(track_edits.cut(document, 1, 2))
    assert document.labels[:, 3, 3].tolist() == [1, 1, 3, 3, 3, 3]
    document.commit(track_edits.join(document, {1, 3}))
    np.testing.assert_array_equal(document.labels, labels)
    document.commit(track_edits.join(document, {1, 2}))
    assert {n: info.parent for n, info in document.objects.items()} == {1: 0, 2: 1, 3: 1}
    document.commit(track_edits.cut(document, 2, 3))
    assert document.objects[2].parent == 0
    document.undo(), document.undo()
    np.testing.assert_array_equal(document.labels, labels)
    assert document.objects[2].parent == 0


def test_linking_afresh_spares_what_was_mended_by_hand():
    labels = np.zeros((6, 30, 30), np.uint16)
    (
        labels[:, 2:6, 2:6],
        labels[3:, 2:6, 22:26],
        labels[:2, 20:24, 9:13],
        labels[2:, 20:24, 9:13],
    ) = 1, 2, 3, 4
    document = Document(core.Image(labels, frames=True))
    document.edit("Import", Patch((0, 0, 0), labels))
    document.commit(track_edits.join(document, {1, 2}))
    mended = {n: info for n, info in document.objects.items() if info.is_mended}
    document.commit(track_edits.link(document))
    assert {n: info.parent for n, info in mended.items()} == {1: 0, 2: 1, 5: 1}
    assert mended.items() <= document.objects.items()
    assert document.labels[:, [3, 21], [3, 10]].T.tolist() == [[1, 1, 1, 5, 5, 5], [3] * 6]


def discs(*frames, shape=(120, 200)):
    """Each frame is a list of (row, column, radius)."""
    labels = np.zeros((len(frames), *shape), np.uint16)
    for plane, spots in zip(labels, frames, strict=True):
        for number, (*centre, radius) in enumerate(spots, 1):
            plane[ball(shape, centre, radius)] = number
    return labels


def linked(labels, **options):
    return core.track(core.Image(labels, frames=True), labels, **options)


@pytest.mark.parametrize("late", [0, 2, 4])
def test_a_lone_cell_divides_though_one_daughter_is_seen_late(late):
    left, right = (60, 82, 13), (60, 118, 13)
    tracked = linked(discs(*[[(60, 100, 18)]] * 4, *[[left]] * late, *[[left, right]] * 3))
    assert infer_parents(tracked) == {2: 1, 3: 1}
    assert tracked[:, 60, 88].tolist() == [1] * 4 + [2] * (late + 3)


def test_a_cell_that_is_seen_as_two_for_a_moment_has_not_divided():
    whole, halves = [(60, 100, 14)], [(60, 90, 10), (60, 110, 10)]
    assert infer_parents(linked(discs(*[whole] * 4, halves, *[whole] * 4))) == {}


@pytest.mark.parametrize(("distance", "count"), [(20.5, 5), (19.5, 10)])
def test_the_distance_is_the_longest_step_that_is_linked(distance, count):
    resting = [(20, column, 4) for column in (30, 80, 130, 180)]
    labels = discs(*([*resting, (90, 20 + 20 * time, 4)] for time in range(6)))
    assert linked(labels, distance=distance).max() == count


@pytest.mark.parametrize("distance", [None, 15])
def test_a_jolt_of_the_stage_breaks_no_track(distance):
    truth, parents = film(10, 20, dividing=0.04)
    truth = np.pad(truth, ((0, 0), (0, 60), (0, 60)))
    truth[5:] = np.roll(truth[5:], (55, 35), (1, 2))
    tracked = linked(scrambled(truth), distance=distance)
    assert tracking_scores(truth, parents, tracked, infer_parents(tracked)) == (1, 1, 0)


@pytest.mark.parametrize("frames", [[[]], [[], []], [[(9, 9, 3)]], [[], [(9, 9, 3)], []]])
def test_a_film_with_next_to_nothing_in_it(frames):
    tracked = linked(labels := discs(*frames))
    np.testing.assert_array_equal(tracked, labels)
    assert infer_parents(tracked) == {}


def test_real_films(shared_data):
    links, right, false = [], 0, 0
    for name in ("stem_cells", "simulated"):
        truth, parents = marked_film(shared_data / "films" / name)
        tracked = linked(scrambled(truth))
        scores = tracking_scores(truth, parents, tracked, infer_parents(tracked))
        links.append(scores[0])
        right, false = right + round(scores[1] * len(parents) / 2), false + scores[2]
    assert min(links) >= 0.99
    assert right >= 27
    assert false <= 2
