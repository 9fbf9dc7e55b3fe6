"""A generated scan and a generated study to try, kept as files in the user's own folder."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from core.formats.files import make_folder, write_json
from core.home import home_folder
from core.segmentation.segmenter.generated import TABLE, generated_cases

_VOXEL = (2.5, 1.6, 1.6)  # mm
# Ellipsoids, each over those before it: the centre and the radii in mm, and Hounsfield units.
_ORGANS = (
    ((0, 0, 0), (900, 112, 150), -100),  # fat
    ((0, 0, 0), (900, 98, 136), 35),  # muscle
    ((0, -4, 0), (900, 86, 124), -80),
    ((35, -18, -52), (62, 58, 62), 105),  # liver
    ((45, -42, 5), (34, 28, 58), 105),
    ((30, -14, -62), (15, 17, 16), 45),  # a lesion in it
    ((40, 30, 88), (42, 32, 22), 120),  # spleen
    ((-42, 42, -62), (46, 26, 23), 185),  # kidneys
    ((-30, 42, 58), (48, 26, 23), 185),
    ((0, 14, 10), (900, 11, 11), 230),  # aorta
    ((0, 52, 0), (900, 22, 24), 600),  # spine
    ((0, 52, 0), (900, 17, 19), 220),
)


def practice_scan() -> Path:
    """Something like a CT scan of an abdomen, cut to the values of soft tissue."""
    import nibabel

    path = home_folder() / "samples" / "Generated CT.nii.gz"
    if not path.exists():
        shape, rng = (88, 160, 208), np.random.default_rng(0)
        places = (np.indices(shape, np.float32).T - np.divide(shape, 2)) * _VOXEL
        for axis in range(3):
            bend = ndimage.gaussian_filter(rng.normal(size=np.floor_divide(shape[::-1], 8)), 2)
            places[..., axis] += np.kron(3 * bend / bend.std(), np.ones((8, 8, 8)))
        places = ndimage.uniform_filter(places.astype(np.float32), (8, 8, 8, 1), mode="nearest")
        values = np.full(shape[::-1], -1000.0)
        for centre, radii, level in _ORGANS:
            values[np.square((places - centre) / radii).sum(axis=-1) < 1] = level
        values = ndimage.gaussian_filter(values + rng.normal(0, 40, values.shape), 0.7)
        affine = np.diag([-_VOXEL[2], -_VOXEL[1], _VOXEL[0], 1])
        scan = nibabel.Nifti1Image(values.clip(-200, 300).astype(np.int16), affine)
        scan.header.set_xyzt_units("mm")
        make_folder(path.parent)
        nibabel.save(scan, part := path.with_name(f".{path.name}"))
        part.replace(path)
    return path


def practice_study(folder: Path | None = None, count: int = 12, finished: int = 6) -> Path:
    """Pictures of an organ with a cavity. The first have masks."""
    import PIL.Image

    folder = folder or home_folder() / "samples" / "Generated study"
    if not (folder / "dataset.json").exists():
        for kind in ("images", "masks"):
            make_folder(folder / kind)
        for number, (image, labels) in enumerate(generated_cases(count, seed=1, size=160), 1):
            PIL.Image.fromarray(image.pixels).save(folder / "images" / f"case{number:02}.png")
            if number <= finished:
                PIL.Image.fromarray(labels).save(folder / "masks" / f"case{number:02}.png")
        names = {"background": 0, **{name: number for number, name in TABLE.names.items()}}
        write_json(folder / "dataset.json", {"labels": names})
    return folder
