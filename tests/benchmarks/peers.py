"""The other programs' contours, and ours written plainly in numpy. Each goes from array to mask."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from skimage import draw, filters, segmentation

from core.measurement.comparison import dice
from tests.support.phantoms import ball


def _start(pixels, radius):
    grid = np.ogrid[tuple(slice(size) for size in pixels.shape)]
    squares = sum((at - (n - 1) / 2) ** 2 for at, n in zip(grid, pixels.shape, strict=True))
    return sitk.GetImageFromArray((np.sqrt(squares) - radius).astype(np.float32))


def itk_threshold(pixels, iterations):
    """It is told the threshold that parts the phantom from its background."""
    image = sitk.GetImageFromArray(pixels)
    phi = sitk.ThresholdSegmentationLevelSet(
        _start(pixels, 0.1 * len(pixels)), image, 0.5, 1.5, 0.0, 1.0, 0.2, iterations
    )
    return sitk.GetArrayFromImage(phi) < 0


def itk_geodesic(pixels, iterations):
    slope = sitk.GradientMagnitudeRecursiveGaussian(sitk.GetImageFromArray(pixels), 1.5)
    g = sitk.Sigmoid(slope, -0.01, 0.05, 1.0, 0.0)
    phi = sitk.GeodesicActiveContourLevelSet(
        _start(pixels, 0.1 * len(pixels)), g, 0.0, 1.0, 0.2, 2.0, iterations
    )
    return sitk.GetArrayFromImage(phi) < 0


def skimage_snake(pixels, iterations):
    size, turns = len(pixels), np.linspace(0, 2 * np.pi, 400, endpoint=False)
    circle = (size - 1) / 2 + 0.35 * size * np.column_stack([np.sin(turns), np.cos(turns)])
    points = segmentation.active_contour(
        filters.gaussian(pixels, 3), circle, 0.015, 0.1, gamma=0.001, max_num_iter=iterations
    )
    return draw.polygon2mask(pixels.shape, points)


def fewest_iterations(peer, pixels, truth, guess):
    """The fewest iterations, to within a tenth, that come within 0.001 of the peer's best Dice."""
    scores, count = {}, guess
    while len(scores) < 12:
        scores[count] = dice(peer(pixels, count), truth)
        earlier = list(scores.values())[:-1]
        if earlier and scores[count] < max(earlier) + 0.001:
            break
        count = round(count * 1.4)
    enough = max(scores.values()) - 0.001
    high = min(count for count, score in scores.items() if score >= enough)
    low = max((count for count in scores if count < high), default=0)
    while high - low > 0.1 * high:
        middle = (low + high) // 2
        low, high = (low, middle) if dice(peer(pixels, middle), truth) >= enough else (middle, high)
    return high


def numpy_drlse(pixels, steps, alpha=-3.0, lam=5.0, dt=1.0, epsilon=1.5, scale=0.03):
    """The paper's equation, on the whole image at every step."""

    def divergence(parts):
        return sum(np.gradient(part, axis=axis) for axis, part in enumerate(parts))

    slopes = np.gradient(ndimage.gaussian_filter(pixels, 1.5))
    g = 1 / (1 + sum(slope**2 for slope in slopes) / scale**2)
    centre = [(size - 1) / 2 for size in pixels.shape]
    phi = np.where(ball(pixels.shape, centre, 0.1 * len(pixels)), -2, 2).astype(np.float32)
    for _ in range(steps):
        parts = np.gradient(phi)
        s = np.sqrt(sum(part**2 for part in parts)) + 1e-10
        d = np.where(s <= 1, np.sinc(2 * s), 1 - 1 / s)
        spread = divergence([(d - 1) * part for part in parts]) + ndimage.laplace(phi)
        delta = (abs(phi) <= epsilon) * (1 + np.cos(np.pi * phi / epsilon)) / (2 * epsilon)
        length = divergence([g * part / s for part in parts])
        phi += 0.2 * spread + dt * delta * (lam * length + alpha * g)
    return phi < 0


def numpy_gvf(gradient, mu, steps):
    """Xu and Prince's diffusion."""
    flow, weight = gradient.copy(), (gradient**2).sum(axis=0)
    for _ in range(steps):
        for part, source in zip(flow, gradient, strict=True):
            part += mu * ndimage.laplace(part, mode="nearest") - weight * (part - source)
    return flow
