"""Between an image's spacing, origin and direction, and the one matrix that files hold.

An affine here is 4 × 4. It takes (column, row, slice, 1) to patient coordinates in millimetres.
"""

from typing import Any

import numpy as np

from core.errors import InputError
from core.imaging.image import MILLIMETRES, Image
from core.imaging.image_parts import FileGrid

_UNITS = {
    "nm": ("nm", "nanometer", "nanometre"),
    "µm": ("µm", "μm", "um", "\\u00b5m", "micron", "micrometer", "micrometre"),
    "mm": ("mm", "millimeter", "millimetre"),
    "cm": ("cm", "centimeter", "centimetre"),
    "m": ("m", "meter", "metre"),
}
_LENGTHS = {name: MILLIMETRES[unit] for unit, names in _UNITS.items() for name in names}
_LENGTHS |= {"å": 1e-7, "angstrom": 1e-7, "pm": 1e-9, "in": 25.4, "inch": 25.4}
# Axes this far from square put a volume out by a thousandth.
_MIN_SQUARENESS = 0.999


def unit_length(name: Any) -> float | None:
    """The millimetres in a unit as files spell it, or None if it is no length."""
    return _LENGTHS.get(str(name).strip().lower().removesuffix("s"))


def shown_unit(millimetres: float) -> str:
    """The unit in which to work with a file whose own unit has this length."""
    return "nm" if millimetres < 1e-4 else "µm" if millimetres < 0.1 else "mm"


def affine_of(image: Image) -> np.ndarray:
    """Where the voxels are. An image with no place in the world lies along the axes, from 0."""
    if image.file_grid.affine:
        return np.array(image.file_grid.affine, float)
    lengths = np.array(image.spacing or (1.0,) * image.ndim)[::-1] * image.millimetres
    axes = np.eye(3)[: image.ndim]
    if image.direction is not None and np.shape(image.direction) == axes.shape:
        axes = np.array(image.direction)[::-1]
    origin = np.zeros(3)
    origin[: len(image.origin or ())] = image.origin or ()
    return affine_from(axes * lengths[:, None], origin * image.millimetres)


def file_affine(image: Image) -> np.ndarray:
    """Where its file puts the voxels, whatever size the user has set since."""
    return np.array(image.file_grid.file_affine or affine_of(image), float)


def affine_from(steps: Any, origin: Any) -> np.ndarray:
    """From the steps to the next column, row and, if there is one, slice."""
    steps = np.array(steps, float)
    if len(steps) == 2:
        normal = np.cross(*steps)
        scale = np.linalg.norm(steps, axis=1).min() / (np.linalg.norm(normal) or 1)
        steps = np.vstack([steps, normal * scale])
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = steps.T, origin
    return affine


def is_square(affine: np.ndarray, ndim: int = 3) -> bool:
    """Whether its axes are at right angles."""
    products = affine[:3, :ndim].T @ affine[:3, :ndim]
    return bool(np.linalg.det(products) >= _MIN_SQUARENESS**2 * products.diagonal().prod())


def placed_by(affine: np.ndarray, ndim: int, unit: str = "mm", **notes: Any) -> dict[str, Any]:
    """The fields of an `Image` that lies where an affine says."""
    if ndim == 2 and not affine[:3, 2].any():
        affine = affine_from(affine[:3, :2].T, affine[:3, 3])
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    if not (np.isfinite(affine).all() and lengths.all()):
        raise InputError("its header gives a position or a voxel size that is zero or no number.")
    axes = (affine[:3, :3] / lengths).T
    if not is_square(affine, ndim):
        raise InputError(
            "its axes are sheared, as by gantry tilt. Resample it on a square grid first."
        )
    scale = MILLIMETRES[unit]
    return {
        "spacing": tuple(tidy(length / scale) for length in lengths[:ndim][::-1]),
        "unit": unit,
        "origin": tuple((affine[:3, 3] / scale + 0.0).tolist()),
        "direction": tuple(map(tuple, (axes[:ndim][::-1] + 0.0).tolist())),
        "file_grid": FileGrid(affine.tolist(), **notes),
    }


def sized_by(lengths: Any, unit: str = "mm") -> dict[str, Any]:
    """The fields of an `Image` whose spacing, in millimetres, is known, unless a part is not."""
    if not all(length is not None and 0 < length < np.inf for length in lengths):
        return {}
    return {"spacing": tuple(tidy(length / MILLIMETRES[unit]) for length in lengths), "unit": unit}


def tidy(length: float) -> float:
    """Without the noise of single precision, so that 0.7 is not 0.699999988."""
    short = float(f"{length:.6g}")
    return short if abs(short - length) < 2e-7 * length else float(length)
