"""Generated films of nuclei that move, touch and divide, and how well they are tracked."""

from itertools import pairwise

import numpy as np
import tifffile
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from core.imaging.boxes import grown


def film(
    frames=20,
    count=50,
    seed=0,
    radius=9,
    speed=2.5,
    persistence=0.6,
    dividing=0.015,
    room=5.5,
    daughter=0.75,
):
    """The true labels, one for each track, and each daughter's parent."""
    rng, side = np.random.default_rng(seed), int(room * radius * count**0.5)
    centres, velocities = rng.uniform(radius, side - radius, (count, 2)), np.zeros((count, 2))
    grown_up = radius * rng.uniform(0.85, 1.15, count)
    radii, numbers, ages = grown_up.copy(), np.arange(1, count + 1), np.full(count, 9)
    labels, parents = np.zeros((frames, side, side), np.uint16), {}
    for frame in labels:
        for _ in range(20):
            _push_apart(centres, radii, side)
        depth = np.ones(frame.shape)
        for number, centre, size in zip(numbers, centres, radii, strict=True):
            box = grown(tuple(slice(int(at), int(at) + 1) for at in centre), size + 1, frame.shape)
            y, x = np.ogrid[box]
            relative = np.hypot(y - centre[0], x - centre[1]) / size
            frame[box][relative < depth[box]] = number
            depth[box] = np.minimum(depth[box], relative)
        kicks = rng.normal(0, speed * ((1 - persistence**2) / 2) ** 0.5, centres.shape)
        velocities = persistence * velocities + kicks
        centres, radii, ages = centres + velocities, np.minimum(radii * 1.03, grown_up), ages + 1
        for at in np.flatnonzero((rng.random(len(ages)) < dividing) & (ages > 8)):
            angle, newest = rng.uniform(0, np.pi), numbers.max()
            parents |= dict.fromkeys((newest + 1, newest + 2), numbers[at])
            radii[at], ages[at], numbers[at] = daughter * radii[at], 0, newest + 1
            centres, velocities, radii, grown_up, ages, numbers = (
                np.concatenate([each, each[[at]]])
                for each in (centres, velocities, radii, grown_up, ages, numbers)
            )
            numbers[-1] += 1
            centres[[at, -1]] += np.outer([1, -1], [np.sin(angle), np.cos(angle)]) * radii[at]
    return labels, {int(n): int(parent) for n, parent in parents.items() if n <= labels.max()}


def _push_apart(centres, radii, side):
    first, second = KDTree(centres).query_pairs(2 * radii.max(), output_type="ndarray").T
    gaps = centres[first] - centres[second]
    lengths = np.linalg.norm(gaps, axis=1) + 1e-9
    pushes = gaps * ((0.92 * (radii[first] + radii[second]) / lengths - 1).clip(0) / 2)[:, None]
    np.add.at(centres, first, pushes)
    np.add.at(centres, second, -pushes)
    centres[:] = centres.clip(radii[:, None], side - radii[:, None])


def filmed(labels, seed=0):
    """Each nucleus has its own brightness, and is dimmer towards its rim."""
    rng = np.random.default_rng(seed)
    levels = np.append(0, rng.uniform(120, 200, labels.max()))[labels]
    rims = (labels != np.roll(labels, 1, 1)) | (labels != np.roll(labels, 1, 2))
    sharp = levels * np.where(rims, 0.6, 1)
    return (20 + gaussian_filter(sharp, (0, 1, 1)) + rng.normal(0, 6, labels.shape)).astype("f4")


def blurred(labels, sigma, seed=0):
    """With no dark rim, so that little parts the nuclei that touch."""
    rng = np.random.default_rng(seed)
    levels = np.append(0, rng.uniform(120, 200, labels.max()))[labels]
    noise = rng.normal(0, 8, labels.shape)
    return (20 + gaussian_filter(levels, (0, sigma, sigma)) + noise).astype("f4")


def scrambled(labels, missed=0.0, seed=0):
    """Numbered afresh in each frame, with a share of the objects missing."""
    rng, count = np.random.default_rng(seed), int(labels.max())
    numbers = ((rng.permutation(count) + 1) * (rng.random(count) >= missed) for _ in labels)
    return np.stack([np.append(0, n)[f] for n, f in zip(numbers, labels, strict=True)]).astype("u2")


def tracking_scores(truth, true_parents, tracked, parents):
    """The shares of true links and divisions that were made, and the count of false divisions.

    A link is right if both its ends have one label, and no other object has it there. A division
    is right if both daughters, within two frames, have the parent's track as their parent.
    """
    seen = {}
    for true, found in zip(truth, tracked, strict=True):
        pairs, sizes = np.unique(
            true[true > 0].astype(int) << 16 | found[true > 0], return_counts=True
        )
        owners = {pair >> 16: pair & 0xFFFF for pair in pairs[np.argsort(sizes)].tolist()}
        for number, label in owners.items():
            seen.setdefault(number, []).append(label if [*owners.values()].count(label) == 1 else 0)
    links = [a == b != 0 for each in seen.values() for a, b in pairwise(each)]
    right = {}
    for daughter, parent in true_parents.items():
        mothers = {parents.get(label) for label in seen[daughter][:3]}
        right[parent] = right.get(parent, True) and bool(mothers & set(seen[parent][-2:]))
    return (
        np.mean(links),
        np.mean([*right.values()] or [1]),
        len(set(parents.values())) - sum(right.values()),
    )


def merged(labels, share, seed=0):
    """After the first two frames, a share of the pairs that touch are seen as one."""
    rng, result = np.random.default_rng(seed), labels.copy()
    for frame in result[2:]:
        pairs = np.unique(np.column_stack([frame[:, 1:].ravel(), frame[:, :-1].ravel()]), axis=0)
        for first, second in pairs[(pairs.min(axis=1) > 0) & (np.ptp(pairs, axis=1) > 0)]:
            if rng.random() < share:
                frame[frame == first] = second
    return result


def marked_film(stem):
    """A Cell Tracking Challenge film's markers, and the parent of each daughter with a sister."""
    rows = np.loadtxt(stem.with_suffix(".txt"), int)
    given = {int(row[0]): int(row[3]) for row in rows if row[3]}
    pairs = {n: parent for n, parent in given.items() if [*given.values()].count(parent) == 2}
    return tifffile.imread(stem.with_suffix(".tif")), pairs
