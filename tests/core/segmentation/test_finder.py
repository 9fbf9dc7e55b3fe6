import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.io import imread

from core import Image, InputError
from core.errors import Cancelled
from core.samples import sample_path
from core.segmentation.finder import Finder, find_rest, search
from tests.benchmarks.bench_finder import draw_examples, f1, labelled_images, score_rest
from tests.support.crowds import crowd, textured
from tests.support.phantoms import ball, photographed

TRUTH = crowd((160, 200), 9, 45)
PIXELS = photographed(TRUTH > 0, 0.05)


@pytest.fixture(scope="module")
def finder():
    return Finder.train(Image(PIXELS), draw_examples(TRUTH, 0))


def test_f1_counts_matches_above_a_half():
    truth = np.array([1, 1, 1, 1, 2, 2, 2, 2, 0])
    assert f1(np.array([7, 7, 7, 0, 3, 3, 0, 0, 4]), truth) == pytest.approx(2 / 5)


@pytest.mark.parametrize(
    "pixels",
    [PIXELS, -PIXELS, (PIXELS * 3000 + 20_000).astype(np.uint16), 1e9 + PIXELS.astype(float)],
    ids=["bright", "dark", "16-bit", "offset"],
)
def test_touching_objects_are_found_and_split(pixels):
    assert score_rest(Image(pixels), TRUTH) > 0.97


@pytest.mark.parametrize("radius", [3, 30])
def test_the_examples_set_the_scale(radius):
    truth = crowd((14 * radius, 16 * radius), radius, 22, gap=0.97)
    assert score_rest(Image(photographed(truth > 0, 0.05)), truth) > 0.9


def test_objects_of_another_colour_are_left_out():
    colours = np.array([[0.9, 0.9, 0.9], *[[0.8, 0.2, 0.2], [0.2, 0.3, 0.8]] * 30])
    pixels = colours[TRUTH] + np.random.default_rng(0).normal(0, 0.03, (*TRUTH.shape, 3))
    assert score_rest(Image(pixels, channels=True), TRUTH * (TRUTH % 2)) > 0.95


def test_a_channel_of_noise_does_no_harm():
    noise = np.random.default_rng(1).normal(0, 1, TRUTH.shape)
    assert score_rest(Image(np.dstack([noise, PIXELS]), channels=True), TRUTH) > 0.95


def test_objects_that_differ_only_in_texture():
    truth = crowd((220, 220), 16, 12, gap=1.3)
    assert score_rest(Image(textured(truth > 0)), truth) > 0.9


def test_coins_are_all_found_from_three():
    coins = imread(sample_path("coins.png"))
    spots = [((54, 45), 21), ((125, 153), 18), ((268, 358), 21)]
    examples = sum(n * ball(coins.shape, *spot) for n, spot in enumerate(spots, 1))
    labels = find_rest(Image(coins), examples)
    assert labels.max() == 24
    assert (labels[examples > 0] == examples[examples > 0]).all()


@pytest.mark.parametrize(
    ("shape", "spacing", "told"),
    [((44, 60, 60), None, None), ((15, 60, 60), (3, 1, 1), True), ((15, 60, 60), (3, 1, 1), None)],
)
def test_volumes_with_known_or_unknown_spacing(shape, spacing, told):
    truth = crowd(shape, 7, 22, spacing=spacing)
    assert score_rest(Image(photographed(truth > 0, 0.05), told and spacing), truth) > 0.9


def test_examples_from_one_slice_find_whole_objects_but_not_themselves_again():
    truth = crowd((40, 56, 56), 7, 14)
    examples = np.zeros_like(truth)
    for label in (1, 2, 3):
        index = (truth == label).sum(axis=(1, 2)).argmax()
        examples[index][truth[index] == label] = label
    labels = find_rest(Image(photographed(truth > 0, 0.05)), examples)
    assert f1(labels * (labels > 3), truth * (truth > 3)) == 1


def test_the_frames_of_a_film_are_searched_one_by_one_and_linked():
    examples = np.stack([draw_examples(TRUTH, 0), 0 * TRUTH])
    labels = find_rest(Image(np.stack([PIXELS, PIXELS]), frames=True), examples)
    assert min(f1(frame, TRUTH) for frame in labels) > 0.97
    assert np.mean(labels[0] == labels[1]) > 0.98


def test_tiles_leave_no_seams(finder, monkeypatch):
    whole = finder.find(Image(PIXELS))
    monkeypatch.setitem(search._SCALES, 2, replace(search._SCALES[2], side=50))
    assert f1(finder.find(Image(PIXELS)), whole) == 1


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.1, 0), (256, 1000)])
def test_a_stored_finder_works_on_another_image(finder, gain, offset):
    stored = Finder.from_json(json.loads(json.dumps(finder.to_json())))
    assert stored == finder
    truth = crowd((120, 150), 9, 12, seed=5)
    assert f1(stored.find(Image(photographed(truth > 0, 0.05, 3) * gain + offset)), truth) == 1


def test_sizes_follow_the_pixel_size():
    finder = Finder.train(Image(PIXELS, (1, 1)), draw_examples(TRUTH, 0))
    truth = crowd((400, 400), 36, 10, seed=2)
    assert f1(finder.find(Image(photographed(truth > 0, 0.05), (0.25, 0.25))), truth) == 1


def test_an_empty_field_has_no_objects(finder):
    for pixels in (photographed(TRUTH < 0, 0.05), 0 * PIXELS, PIXELS[:1, :1], np.nan * PIXELS):
        assert not finder.find(Image(pixels)).any()


def test_missing_pixels_are_background():
    pixels = PIXELS.copy()
    pixels[::31, ::17] = np.nan
    assert score_rest(Image(pixels), TRUTH) > 0.95


def test_a_search_can_be_cancelled(finder):
    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        finder.find(Image(PIXELS), progress=cancel)


@pytest.mark.parametrize(
    ("pixels", "labels", "cause"),
    [
        (PIXELS, 0 * TRUTH, "no example"),
        (PIXELS, TRUTH[1:], "shape"),
        (PIXELS, TRUTH + 0.5, "whole numbers"),
        (PIXELS, 0 * TRUTH + 1, "no background"),
        (0 * PIXELS, TRUTH, "same as their surroundings"),
    ],
)
def test_useless_examples_are_refused(pixels, labels, cause):
    with pytest.raises(InputError, match=cause):
        Finder.train(Image(pixels), labels)


def test_other_channels_are_refused(finder):
    with pytest.raises(InputError, match="1 channel"):
        finder.find(Image(np.dstack([PIXELS] * 2), channels=True))


_LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3)


@settings(max_examples=150)
@given(
    key=st.sampled_from([*Finder.__dataclass_fields__, "version"]),
    value=_LEAVES | st.lists(_LEAVES | st.lists(st.floats(), max_size=1), max_size=3),
)
def test_a_damaged_finder_is_refused_or_usable(finder, key, value):
    try:
        damaged = Finder.from_json({**finder.to_json(), key: value})
    except InputError:
        return
    assert damaged.find(Image(PIXELS[:30, :30])).shape == (30, 30)


@pytest.mark.parametrize(("name", "least"), [("nuclei_fluo", 0.86), ("nuclei_he", 0.73)])
def test_real_nuclei(shared_data, name, least):
    cases = list(labelled_images(shared_data / "labelled" / name))[::2]
    assert np.mean([score_rest(image, truth) for image, truth in cases]) > least
