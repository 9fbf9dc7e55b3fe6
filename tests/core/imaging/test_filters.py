import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.measure import find_contours

from core.imaging.boxes import whole
from core.imaging.filters import block_means, gaussian, intensity_scale
from core.imaging.tracing import trace, trace_mask


@pytest.mark.parametrize(
    ("shape", "aspect"), [((40, 150), (1, 1)), ((5, 31, 70), (2, 1, 1)), ((20, 30, 3), (1, 2))]
)
def test_blur_equals_scipy(shape, aspect):
    values = np.random.default_rng(0).random(shape)
    sigmas = [2 / length for length in aspect] + [0] * (len(shape) - len(aspect))
    expected = gaussian_filter(values, sigmas, mode="nearest", truncate=3)
    np.testing.assert_allclose(gaussian(values, 2, aspect), expected, atol=1e-5)


def test_blur_fills_missing_pixels_from_their_neighbours():
    values = np.full((20, 40), 7.0)
    values[3, 3], values[:, 20:] = np.inf, np.nan
    blurred = gaussian(values, 1)
    np.testing.assert_allclose(blurred[:, :23], 7, rtol=1e-5)
    assert np.isnan(blurred[:, 23:]).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64, np.float32, np.float64])
def test_block_means_with_short_last_blocks(dtype):
    pixels = np.random.default_rng(0).integers(0, 255, (7, 10, 2)).astype(dtype)
    means = block_means(pixels, (2, 4), offset=[1, 2], scale=2)
    assert means.shape == (4, 3, 2)
    np.testing.assert_allclose(means[1, 1], (pixels[2:4, 4:8].mean((0, 1)) - [1, 2]) / 2, 1e-5)
    np.testing.assert_allclose(means[3, 2], (pixels[6:, 8:].mean((0, 1)) - [1, 2]) / 2, 1e-5)


def test_block_means_skip_missing_pixels():
    pixels = np.array([[1, np.nan, np.nan, np.inf], [3, 5, np.nan, np.nan]])
    np.testing.assert_array_equal(block_means(pixels, (2, 2)), [[3, np.nan]])


def test_intensity_scale_ignores_a_hot_pixel_unless_it_is_alone():
    pixels = np.zeros((50, 50))
    pixels[7, 7] = 1000
    assert intensity_scale(pixels, whole(pixels.shape))[1] == 1000
    pixels[25:] = 2
    assert intensity_scale(pixels, whole(pixels.shape))[1] == 2


def test_trace_finds_the_points_of_scikit_image():
    values = np.pad(
        gaussian(np.random.default_rng(1).normal(size=(40, 50)), 1),
        1,
        "constant",
        constant_values=1,
    )
    ours, theirs = trace(values), find_contours(values, 0, fully_connected="high")
    assert sorted(len(o.points) for o in ours) == sorted(len(loop) - 1 for loop in theirs)
    total = sum(loop[1:].sum(axis=0) for loop in theirs)
    np.testing.assert_allclose(sum(o.points.sum(axis=0) for o in ours), total, rtol=1e-6)


def test_trace_closes_at_the_border_in_the_given_frame():
    (outline,) = trace(-np.ones((3, 4)), 5, origin=(10, 20), step=(2, 4))
    assert outline.label == 5
    assert outline.points.min(axis=0).tolist() == [9, 18]
    assert outline.points.max(axis=0).tolist() == [15, 34]
    assert trace_mask(np.zeros((3, 3), bool)) == []
