"""Generated slides and OME-Zarr images."""

import imagecodecs
import numpy as np
import tifffile
import zarr

_APERIO = "Aperio Image Library v12\r\n"
_TILE = 256


def tissue(shape=(512, 768), centres=((100, 200), (300, 600), (400, 120)), radius=24):
    """Dark nuclei on pale glass."""
    y, x = np.indices(shape) + 0.5
    is_nucleus = np.any([np.hypot(y - row, x - column) < radius for row, column in centres], 0)
    return np.where(is_nucleus[..., None], [70, 40, 120], [235, 225, 235]).astype(np.uint8)


def shrunk(pixels, factor):
    blocks = pixels.reshape(len(pixels) // factor, factor, -1, factor, 3)
    return blocks.mean(axis=(1, 3)).round().astype(np.uint8)


def write_svs(path, pixels):
    """With levels of 1 and 1/4, and a thumbnail, a label and a macro picture, which are black."""
    tiled = {"tile": (64, 64), "compression": "zlib", "metadata": None}
    glass = np.zeros((40, 50, 3), np.uint8)
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, description=_APERIO + "slide|MPP = 0.5|Patient = Ada Quill", **tiled)
        file.write(glass, description=_APERIO + "thumbnail", metadata=None)
        file.write(shrunk(pixels, 4), description=_APERIO + "level", **tiled)
        for kind, name in ((1, "label"), (9, "macro")):
            file.write(glass, description=_APERIO + name, subfiletype=kind, metadata=None)
    return path


def write_huge_svs(path, side=60_000):
    """One tile with a nucleus in its middle, over and over, at levels of 1, 1/4 and 1/16."""
    tile = tissue((_TILE, _TILE), [(_TILE / 2, _TILE / 2)], 40)
    look = {"tile": (_TILE, _TILE), "compression": "jpeg", "photometric": "ycbcr", "dtype": "u1"}
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for factor in (1, 4, 16):
            packed = imagecodecs.jpeg8_encode(np.tile(shrunk(tile, factor), (factor, factor, 1)))
            size, text = side // factor, _APERIO + "slide|MPP = 0.25"
            tiles = (packed for _ in range((-(-size // _TILE)) ** 2))
            file.write(tiles, shape=(size, size, 3), description=text, metadata=None, **look)
            if factor == 1:
                file.write(tile, description=_APERIO + "thumbnail", metadata=None)
    return path


def write_zarr(path, levels, axes, scale, version=2, **notes):
    """`axes` are letters. Lengths are in µm, and times in minutes."""
    kinds = {"t": {"type": "time", "unit": "minute"}, "c": {"type": "channel"}}
    space = {"type": "space", "unit": "micrometer"}
    group = zarr.open_group(path, mode="w", zarr_format=version)
    for number, level in enumerate(levels):
        chunks = tuple(min(size, 16) for size in level.shape)
        group.create_array(str(number), data=level, chunks=chunks)
    scaled = {"coordinateTransformations": [{"type": "scale", "scale": list(scale)}]}
    pyramid = {
        "axes": [{"name": axis, **kinds.get(axis, space)} for axis in axes],
        "datasets": [{"path": str(number), **scaled} for number in range(len(levels))],
    }
    notes["multiscales"] = [pyramid]
    group.attrs.update(notes if version == 2 else {"ome": notes})
    return path
