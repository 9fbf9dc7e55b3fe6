"""Generated pictures of many similar objects, some touching, with their true labels."""

import numpy as np
from scipy import ndimage

from core.imaging.boxes import Region
from core.networks.finder_input import RADIUS
from tests.training.stock import log_uniform

SIZE = 112
_Y, _X = np.mgrid[:SIZE, :SIZE].astype(np.float32)
_FY, _FX = np.fft.fftfreq(SIZE)[:, None], np.fft.rfftfreq(SIZE)
blur = ndimage.gaussian_filter
Placed = tuple[Region, np.ndarray, float]


def scene(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A picture scaled as the finder scales it (background 0, objects near 1), and its labels."""
    radius = RADIUS * np.exp(rng.normal(0, 0.27))
    stained = rng.random() < 0.5
    shapes = _place_shapes(rng, radius, stained)
    picture, labels = _draw_objects(rng, shapes, radius, stained)
    inside = labels > 0
    clutter = _clutter(rng, picture, inside, radius, stained)
    picture += clutter * (1 - rng.uniform(0, 1) * blur(inside.astype(np.float32), 1))
    if stained and rng.random() < 0.7:  # a stain absorbs light, so dense parts saturate
        density = rng.uniform(0.4, 1.6)
        picture = 1 - np.exp(-density * picture.clip(-0.3))
    elif rng.random() < 0.15:
        picture = np.minimum(picture, rng.uniform(1, 2.5))
    picture = blur(picture, rng.uniform(0.3, 0.9))
    grain = blur(rng.standard_normal(picture.shape), rng.choice([0, 0, 0.6, 1.0]))
    picture = _rescaled(rng, picture, labels)
    picture += grain / grain.std() * log_uniform(rng, 0.004, 0.12 if rng.random() < 0.8 else 0.35)
    return picture.astype(np.float32), labels


def _noise(rng: np.random.Generator, sigma: float, stretch: float = 1.0) -> np.ndarray:
    """Smooth noise of unit spread, drawn out along a random direction."""
    angle = rng.uniform(0, np.pi)
    along = (_FY * np.cos(angle) + _FX * np.sin(angle)) * stretch
    across = _FX * np.cos(angle) - _FY * np.sin(angle)
    gain = np.exp(-2 * (np.pi * sigma) ** 2 * (along**2 + across**2))
    gain[0, 0] = 0
    field = np.fft.irfft2(gain * np.exp(2j * np.pi * rng.random(gain.shape, np.float32)))
    return (field / (field.std() + 1e-12)).astype(np.float32)


def _place_shapes(rng: np.random.Generator, radius: float, stained: bool) -> list[Placed]:
    """Each shape is a window, its relative radius there (1 on the outline), and its half width."""
    spread, longest = rng.uniform(0.08, 0.5 if stained else 0.4), log_uniform(rng, 1.3, 4.2)
    rough = log_uniform(rng, 0.02, 0.14)
    power = 2 if rng.random() < 0.9 else rng.uniform(1.3, 6)
    heading, angle_spread = rng.uniform(0, np.pi), rng.choice([0.15, 0.4, 3, 3])
    clustering, overlap = rng.uniform(0.1, 0.9), rng.uniform(0.02, 0.26)
    wanted = log_uniform(rng, 0.08, 0.7) * SIZE**2
    covered, shapes, placed = np.zeros((SIZE, SIZE), bool), [], list[tuple]()
    for _ in range(220):
        size = np.clip(radius * np.exp(rng.normal(-0.08, spread)), 2, 24)
        if rng.random() < 0.05:
            size = max(radius * rng.uniform(0.25, 0.55), 1.8)
        stretch = np.sqrt(log_uniform(rng, 1, longest))
        half, angle = (size * stretch, max(size / stretch, 1.6)), rng.normal(heading, angle_spread)
        centre = rng.uniform(-3, SIZE + 3, 2)
        if placed and rng.random() < clustering:
            other, other_half, other_angle = placed[rng.integers(len(placed))]
            way = rng.uniform(0, 2 * np.pi)
            apart = _reach(half, way - angle) + _reach(other_half, way - other_angle)
            centre = other + apart * rng.uniform(0.7, 1.1) * np.array([np.cos(way), np.sin(way)])
        if centre.min() < -3 or centre.max() > SIZE + 3:
            continue
        if covered[tuple(centre.clip(0, SIZE - 1).astype(int))]:
            continue
        window, relative = _shape(rng, centre, half, angle, rough * rng.uniform(0.5, 1.5), power)
        mask = relative < 1
        shared = np.count_nonzero(covered[window] & mask)
        swallows = any(np.hypot(*(centre - other)) < half[1] for other, _, _ in placed)
        if mask.sum() < 5 or shared > overlap * mask.sum() or swallows:
            continue
        covered[window] |= mask
        shapes.append((window, relative, half[1]))
        placed.append((centre, half, angle))
        if len(shapes) >= 3 and covered.sum() > wanted:
            break
    return shapes


def _reach(half: tuple[float, float], angle: float) -> float:
    return 1 / np.hypot(np.cos(angle) / half[0], np.sin(angle) / half[1])


def _shape(
    rng: np.random.Generator,
    centre: np.ndarray,
    half: tuple[float, float],
    angle: float,
    rough: float,
    power: float,
) -> tuple[Region, np.ndarray]:
    reach = 1.4 * half[0] + 5
    window = tuple(slice(max(int(at - reach), 0), int(at + reach) + 1) for at in centre)
    y, x = _Y[window] - float(centre[0]), _X[window] - float(centre[1])
    u = (y * np.cos(angle) + x * np.sin(angle)) / half[0]
    v = (x * np.cos(angle) - y * np.sin(angle)) / half[1]
    ends = u.clip(-1.3, 1.3)
    v = (v + rng.normal(0, 0.1 + 2 * rough) * (ends**2 - 0.3)) * np.exp(rng.normal(0, 0.13) * ends)
    turn = np.arctan2(v, u)
    waves = sum(
        rng.normal(0, rough * 2 / n) * np.cos(n * turn + rng.uniform(0, 7)) for n in (3, 4, 5, 7)
    )
    if rng.random() < 0.12:  # the notch of a bean
        waves += rng.uniform(0.2, 0.6) * np.exp(-(((turn - 1.6) / rng.uniform(0.3, 0.6)) ** 2))
    return window, (np.abs(u) ** power + np.abs(v) ** power) ** (1 / power) * np.exp(waves)


def _draw_objects(
    rng: np.random.Generator, shapes: list[Placed], radius: float, stained: bool
) -> tuple[np.ndarray, np.ndarray]:
    nearest, second = np.full((2, SIZE, SIZE), 9.0)
    labels = np.zeros((SIZE, SIZE), np.uint8)
    for label, (window, relative, width) in enumerate(shapes, 1):
        depth = (relative - 1) * width**0.5
        labels[window][(depth < nearest[window]) & (relative < 1)] = label
        second[window] = np.minimum(second[window], np.maximum(nearest[window], depth))
        nearest[window] = np.minimum(nearest[window], depth)

    fine, coarse = _noise(rng, rng.uniform(0.5, 1.2)), _noise(rng, radius * rng.uniform(0.15, 0.4))
    spots = np.maximum(_noise(rng, max(radius * rng.uniform(0.08, 0.28), 0.7)) - 0.9, 0)
    texture = log_uniform(rng, 0.02, 0.3) * fine + log_uniform(rng, 0.03, 0.3) * coarse
    texture += rng.choice([0, 0, -0.5, 0.5, 1]) * rng.uniform(0.3, 1) * spots
    if not stained and rng.random() < 0.3:  # bright clumps within a dim body
        texture += rng.uniform(0.25, 0.5) * coarse
    variety, softness = rng.uniform(0.08, 0.55), log_uniform(rng, 0.3, 1.0)
    dome = rng.uniform(-0.1, 0.3 if stained else 0.8) * (rng.random() < 0.7)
    rim = rng.uniform(0, rng.choice([0.7, 0.9, 1.8])) * (rng.random() < (0.55 if stained else 0.2))
    rim_width, opacity = rng.uniform(0.6, 1.5), rng.choice([0, 0.5, 1, 1])
    squeezed = rng.random() < 0.55
    picture, weight = np.zeros((2, SIZE, SIZE))
    for label, (window, relative, width) in enumerate(shapes, 1):
        depth = (1 - relative) * width
        defocus = rng.uniform(1.5, 2.8) if rng.random() < 0.12 else 1
        soft = min(softness * defocus, 0.4 * width)
        cover = 0.5 + 0.5 * np.tanh((depth + rng.normal(0, 0.15)) / soft)
        level = np.exp(np.clip(rng.normal(0, variety), -1.1, 1.3))
        if not stained and rng.random() < 0.04:
            level *= rng.uniform(1.5, 4)
        look = np.exp(texture[window] * rng.uniform(0.4, 1.5) / defocus)
        look *= 1 + dome * rng.uniform(0.5, 1.3) * (1 - 2 * np.minimum(relative, 1) ** 2)
        hollow = rim * rng.uniform(0.2, 1.2) / defocus / max(level, 0.7)
        look *= 1 + hollow * (np.exp(-(((depth - 0.7) / rim_width) ** 2)) - 0.4)
        look = level * look.clip(0.08)
        if squeezed:
            share = cover * np.exp(np.clip(3 * depth / width**0.5, -20, 20))
            picture[window] += share * cover * look
            weight[window] += share
        else:
            picture[window] = picture[window] * (1 - opacity * cover) + cover * look
            if opacity == 1:
                labels[window][relative < 1] = label
    if squeezed:
        picture /= weight + 1e-30
        seam = np.exp(-(((second - nearest) / rng.uniform(0.3, 0.9)) ** 2)) * (second < 0.5)
        picture *= 1 - rng.uniform(-0.15 if stained else 0.05, 0.55) * seam
    return picture, labels


def _clutter(
    rng: np.random.Generator, picture: np.ndarray, inside: np.ndarray, radius: float, stained: bool
) -> np.ndarray:
    """All that is not an object: glow, uneven light, cytoplasm, fibres, ghosts and dust."""
    clutter = log_uniform(rng, 0.005, 0.15) * _noise(rng, rng.uniform(12, 30))
    clutter += rng.uniform(0, 0.5) * blur(picture, radius * rng.uniform(0.25, 0.9))
    if rng.random() > (0.85 if stained else 0.25):
        return clutter
    strength = log_uniform(rng, 0.25, 1.2)
    near = blur(inside.astype(np.float32), radius * rng.uniform(0.4, 1.0))
    extent = near * rng.uniform(0, 8) + _noise(rng, radius * rng.uniform(0.6, 2)) - rng.normal(0.7)
    tissue = 0.5 + 0.5 * np.tanh(extent * log_uniform(rng, 1, 8))
    body = rng.uniform(0.1, 0.4) + rng.uniform(0.01, 0.09) * _noise(rng, rng.uniform(0.6, 1.5))
    body = body + rng.uniform(0, 0.1) * _noise(rng, rng.uniform(1.5, 4), rng.uniform(1, 3))
    clutter += strength * tissue * body
    if rng.random() < 0.5:
        fibres = np.exp(-((_noise(rng, rng.uniform(2, 7), rng.uniform(1, 5)) * 4) ** 2))
        clutter += strength * rng.uniform(0.05, 0.3) * fibres * _noise(rng, 8).clip(0, 1.5)
    if rng.random() < 0.25:  # a structure far larger than any object
        band = _noise(rng, rng.uniform(14, 25), rng.uniform(1, 3)) + 0.04 * _noise(rng, 3)
        band = 0.5 + 0.5 * np.tanh((band - 0.7) * rng.uniform(5, 25))
        clutter += rng.uniform(0.3, 1) * band * (1 - np.minimum(3 * near, 1)) * (0.7 + body)
    if rng.random() < 0.6:
        ghosts = (_noise(rng, radius * rng.uniform(0.4, 0.8)) - 1.2).clip(0)
        clutter += rng.uniform(0.08, 0.45) * blur(ghosts, 1.5)
    if rng.random() < 0.4:
        clutter += rng.uniform(0.3, 1) * (_noise(rng, rng.uniform(0.6, 1.1)) - 2.4).clip(0)
    return clutter


def _rescaled(rng: np.random.Generator, picture: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """As if by a few examples, which need not be typical."""
    examples = np.isin(labels, rng.choice(np.unique(labels)[1:], 3))
    around = ndimage.binary_dilation(examples, iterations=5) & (labels == 0)
    low = np.percentile(picture[around if around.any() else labels == 0], 30)
    contrast = max(picture[examples].mean() - low, 0.3 * (picture[labels > 0].mean() - low), 0.1)
    return (picture - low) / contrast
