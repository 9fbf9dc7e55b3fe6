"""Generated images of many objects, and of textures, with their true labels."""

import numpy as np
from scipy.ndimage import gaussian_filter

from core.imaging.boxes import grown


def crowd(shape, radius, count, seed=0, spacing=None, gap=0.9):
    """Labels of balls of about this radius. With a gap under 1, some are pressed together."""
    rng, spacing = np.random.default_rng(seed), np.array(spacing or [1] * len(shape))
    labels, depth = np.zeros(shape, np.uint16), np.ones(shape, np.float32)
    centres, radii = np.empty((0, len(shape))), np.empty(0)
    for _ in range(200 * count):
        size = radius * rng.uniform(0.85, 1.15)
        centre = rng.uniform(size, np.array(shape) * spacing - size)
        if (np.linalg.norm(centres - centre, axis=1) < gap * (radii + size)).any():
            continue
        centres, radii = np.vstack([centres, centre]), np.append(radii, size)
        spot = tuple(slice(int(at), int(at) + 1) for at in centre / spacing)
        box = grown(spot, size / spacing + 1, shape)
        axes = zip(np.ogrid[box], centre, spacing, strict=True)
        relative = np.sqrt(sum((at * step - middle) ** 2 for at, middle, step in axes)) / size
        labels[box][relative < depth[box]] = len(radii)
        depth[box] = np.minimum(depth[box], relative)
        if len(radii) == count:
            break
    return labels


def textured(mask, kind="grain", seed=0):
    """Two textures with one mean. For stripes and scale, they have one variance too."""
    rng = np.random.default_rng(seed)

    def noise(sigma):
        field = gaussian_filter(rng.standard_normal(mask.shape, np.float32), sigma)
        return field / field.std()

    along = [0.5] * (mask.ndim - 1) + [2.5]
    inside, outside = {
        "grain": lambda: (noise(0), 0.3 * noise(0)),
        "scale": lambda: (noise(0.6), noise(1.8)),
        "stripes": lambda: (noise(along), noise(along[::-1])),
    }[kind]()
    inside, outside = inside - inside[mask].mean(), outside - outside[~mask].mean()
    return 0.5 + 0.1 * np.where(mask, inside, outside)
