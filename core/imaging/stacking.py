"""Several images of one case, as the channels of one image on the first one's grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.errors import InputError, Progress, no_progress, share_of
from core.imaging.image import Image
from core.imaging.image_parts import Tones
from core.imaging.world import grid_mapping, is_identity, resample_into

_ACTIVITY_UNITS = ("suv", "bq", "g/ml", "cnts", "counts")


def stack_images(
    images: Sequence[Image], names: Sequence[str] = (), progress: Progress = no_progress
) -> Image:
    """Each is resampled in world space, and is NaN where it does not reach.

    `names` has one for each image, which its channel takes if it has only one.
    """
    first, mappings = images[0], [_mapping(image, images[0]) for image in images]
    is_exact = all(m is None for m in mappings) and all(one.padding is None for one in images)
    dtype = np.result_type(*(one.pixels.dtype for one in images), bool if is_exact else np.float32)
    count = sum(image.channel_count for image in images)
    pixels, done = np.empty((*first.shape, count), dtype), 0
    for image, mapping in zip(images, mappings, strict=True):
        for values in np.moveaxis(image.by_channel, -1, 0):
            if image.padding is not None:
                values = np.where(values == image.padding, np.float32(np.nan), values)
            if mapping is None:
                pixels[..., done] = values
            elif not resample_into(
                pixels[..., done], values, mapping, share_of(progress, done, count)
            ):
                raise _refusal(image, "it lies wholly outside the first. Register them first.")
            done += 1
            progress(done / count)
    channel_names = _names(images, names)
    units = tuple(one.unit_of(n) for one in images for n in range(one.channel_count))
    files = [file for one in images[1:] for file in (one.source.path, *one.source.files) if file]
    return replace(
        first,
        pixels=pixels,
        channels=count > 1,
        channel_names=channel_names,
        tones=Tones(
            unit=units[0] if len(set(units)) == 1 else "",
            colours=_colours(images, channel_names, units),
            units=units,
            windows=tuple(one.window_of(n) for one in images for n in range(one.channel_count)),
        ),
        padding=None,
        rgb=False,
        source=replace(first.source, files=(*first.source.files, *files)),
    )


def without_last_image(image: Image) -> Image:
    """As it was before its last companion was added."""
    kept = image.with_channels(
        tuple(range(image.channel_count - image.source.companions[-1]["channels"]))
    )
    is_rgb = kept.channel_names == ("red", "green", "blue")
    pixels = np.ascontiguousarray(kept.pixels)
    names = () if kept.channel_names == ("channel 1",) else kept.channel_names
    kept = replace(kept, pixels=pixels, channel_names=names, rgb=is_rgb)
    return kept.with_source(companions=image.source.companions[:-1])


def _mapping(image: Image, first: Image) -> np.ndarray | None:
    """None for an image that is on the grid already."""
    if image is first:
        return None
    try:
        mapping = grid_mapping(image, first)
    except InputError as cause:
        raise _refusal(image, str(cause)) from None
    return None if is_identity(mapping, image, first) else mapping


def _refusal(image: Image, cause: str) -> InputError:
    return InputError(
        f"Cannot add {image.source.path.name if image.source.path else 'the image'}: {cause}"
    )


def _names(images: Sequence[Image], given: Sequence[str]) -> tuple[str, ...]:
    names: list[str] = []
    for image, own in zip(images, (*given, *[""] * len(images)), strict=False):
        for name in image.channel_names:
            if name == "intensity":
                name = own or _modality(image.tones.unit)
            is_numbered = not name or name.startswith("channel ")
            number = len(names) + 1
            names.append(f"channel {number}" if is_numbered else name)
            if names[-1] in names[:-1]:
                names[-1] += f" #{number}"
    return tuple(names)


def _modality(unit: str) -> str:
    is_activity = unit.lower().startswith(_ACTIVITY_UNITS)
    return "CT" if unit == "HU" else "PET" if is_activity else ""


def _colours(
    images: Sequence[Image], names: Sequence[str], units: Sequence[str]
) -> tuple[str, ...]:
    """Scans are grey, and PET hot. Pictures from a microscope are left to be tinted."""
    is_scan = images[0].direction is not None or bool(images[0].tones.unit)
    colours: list[str] = []
    for image in images:
        for own in ("#ff0000", "#00ff00", "#0000ff") if image.rgb else image.tones.colours:
            at = len(colours)
            is_pet = _modality(units[at]) == "PET" or names[at].upper() in ("PET", "SUV", "PT")
            plain = "inverted grey" if image.tones.inverted else "grey" if is_scan else ""
            colours.append(own or ("hot" if is_pet else plain))
    return tuple(colours)
