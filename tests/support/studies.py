"""Small studies that a segmenter learns in seconds."""

import json

import nibabel
import numpy as np

import core

AXIAL = ((0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0))


def paired_organs(count, seed=0):
    """Two like organs, 3 and 7, on either side of a dark spine, on slices 3 mm thick."""
    cases, (z, y, x) = [], np.indices((12, 24, 40)) * np.reshape([3, 1, 1], (3, 1, 1, 1))
    for number in range(count):
        rng, labels = np.random.default_rng([seed, number]), np.zeros(z.shape, np.uint8)
        for label, column in ((3, 10), (7, 30)):
            centre, radii = rng.normal([17, 12, column], 1), rng.uniform([12, 6, 5], [15, 8, 7])
            offsets = (np.stack([z, y, x], -1) - centre) / radii
            labels[np.square(offsets).sum(-1) < 1] = label
        pixels = 100 + 80 * (labels > 0) - 70 * (abs(x - 20) < 2) + rng.normal(0, 12, z.shape)
        cases.append((core.Image(pixels.astype(np.int16), (3, 1, 1), direction=AXIAL), labels))
    return cases


def write_study(folder, cases, masks, names):
    """The first cases come with their masks."""
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
    for number, (image, labels) in enumerate(cases):
        affine = np.diag([-1.0, -1, 1, 1]) @ np.diag([*image.spacing[::-1], 1])
        for kind, values in [("images", image.pixels), ("masks", labels)][: 1 + (number < masks)]:
            nibabel.save(
                nibabel.Nifti1Image(values.T, affine), folder / kind / f"case{number}.nii.gz"
            )
    listed = {"background": 0, **{name: number for number, name in names.items()}}
    (folder / "dataset.json").write_text(json.dumps({"labels": listed}))
