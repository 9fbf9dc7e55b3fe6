"""Laying a label file on an image's grid, by flips, turns and whole voxels only."""

from itertools import product

import numpy as np

from core.errors import InputError
from core.formats.images.reading import ChoiceNeeded
from core.imaging.affine import affine_of, is_square
from core.imaging.image import Image

# How far apart the two grids may be at any voxel, in voxels.
_SLACK = 0.1


class OtherGrid(InputError):
    """Labels that no flip, turn or shift by whole voxels lays on the image."""


def resampled(
    values: np.ndarray, found: Image, like: Image, allowed: bool, cause: str
) -> np.ndarray:
    """Labels from another grid, by nearest neighbour in world space, once the user allows it."""
    from core.imaging.world import grid_mapping, resample_into

    try:
        mapping = grid_mapping(found, like)
    except InputError:
        raise InputError(cause) from None
    if not allowed:
        path = found.source.path
        raise ChoiceNeeded(
            f"Cannot open {path and path.name} as it is: {cause} Resample it "
            "to lay it on the image's grid, which moves its edges by up to half a pixel.",
            "resample",
        )
    result = np.zeros(like.shape, np.uint16)
    resample_into(result, values, mapping)
    if values.any() and not result.any():
        raise InputError("its objects lie wholly outside the image.")
    return result


def aligned(values: np.ndarray, found: Image, like: Image) -> np.ndarray:
    """`values`, which lie on the grid of `found`, on the grid of `like`."""
    pairs = list(product(_affines(found), _affines(like)))
    is_placed = found.direction is not None or bool(found.file_grid.affine)
    if is_placed and _with_depth(values.shape) == _with_depth(like.shape):
        # A mask that copies either form of its image's header was made voxel for voxel.
        corners = np.array([*product(*((0, n) for n in _with_depth(like.shape)[::-1]), [1])]).T
        for theirs, ours in pairs:
            if np.abs(np.linalg.solve(ours, theirs) @ corners - corners).max() < _SLACK:
                return values.reshape(like.shape)
    is_sheared = is_placed and not is_square(pairs[0][0])
    if like.direction is None or (found.direction is None and not is_sheared):
        return _matched_by_size(values, found, like)
    refusals = []
    for theirs, ours in pairs:
        try:
            return _matched_by_place(values, theirs, ours, like.shape)
        except InputError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _affines(image: Image) -> list[np.ndarray]:
    """Its own, then those of its file: from before a size was set by hand, or a second form."""
    others = [image.file_grid.file_affine, *image.file_grid.other_affines]
    usable = (np.array(other, float) for other in others if other is not None)
    return [affine_of(image), *(other for other in usable if abs(np.linalg.det(other)) > 0)]


def _matched_by_size(values: np.ndarray, found: Image, like: Image) -> np.ndarray:
    if _with_depth(values.shape) != _with_depth(like.shape):
        raise _differs(f"its size is {_listed(values.shape)}, not {_listed(like.shape)}")
    set_by_hand = like.file_grid.sized_by_hand or like.file_grid.depth_assumed
    # A spacing of 1 is what programs write when they know none.
    if (
        found.spacing
        and like.spacing
        and like.calibrated
        and set(found.spacing) != {1}
        and not set_by_hand
    ):
        count = 2 if like.frames else min(found.ndim, like.ndim)
        theirs = np.array(found.spacing[-count:]) * found.millimetres / like.millimetres
        if not np.allclose(theirs, like.spacing[-count:], rtol=0.01, atol=0):
            ours = _listed(like.spacing[-count:])
            raise _differs(f"its spacing is {_listed(theirs)} {like.unit}, not {ours}")
    return values.reshape(like.shape)


def _matched_by_place(
    values: np.ndarray, theirs: np.ndarray, ours: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    values, grid = values.reshape(_with_depth(values.shape)), np.array(_with_depth(shape))
    mapping = np.linalg.solve(ours, theirs)
    steps, start = mapping[2::-1, 2::-1], mapping[2::-1, 3]  # in array order
    lengths = np.linalg.norm(steps, axis=0)
    turn, spans = np.round(steps / lengths), np.array(values.shape) - 1
    is_turn = np.array_equal(turn @ turn.T, np.eye(3))
    if not is_turn or (np.abs(steps / lengths - turn) @ spans).max() > _SLACK:
        raise _differs("its axes point in other directions")
    if (np.abs(lengths - 1) * spans).max() > _SLACK:
        sizes = (_listed(np.linalg.norm(a[:3, 2::-1], axis=0)) for a in (theirs, ours))
        raise _differs("its spacing is {} mm, not {}".format(*sizes))
    values = np.flip(values, tuple(np.flatnonzero(turn.sum(axis=0) < 0)))
    values = values.transpose(np.abs(turn).argmax(axis=1))
    corner = start + np.minimum(turn, 0) @ spans
    first = np.round(corner).astype(int)
    if (values.shape > grid).any():
        raise _differs(f"its size is {_listed(values.shape)}, not {_listed(grid)}")
    if (
        np.abs(corner - first).max() > _SLACK
        or not (first >= 0).all()
        or (first + values.shape > grid).any()
    ):
        shift = np.linalg.norm(ours[:3, :3] @ corner[::-1])
        raise _differs(f"its origin is shifted by {shift:.3g} mm")
    # Some programs save only the box around the labels.
    margins = np.column_stack([first, grid - first - values.shape])
    return (np.pad(values, margins) if margins.any() else values).reshape(shape)


def _with_depth(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (1, *shape)[-3:]


def _listed(sizes: "np.ndarray | tuple[float, ...]") -> str:
    return " × ".join(f"{size:g}" for size in reversed(list(sizes)))


def _differs(cause: str) -> InputError:
    return OtherGrid(f"its grid differs from the image's: {cause}.")
