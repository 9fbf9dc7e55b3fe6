"""Opening an image of any format. Each reader is imported when a file first needs it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from core.errors import InputError, Progress, no_progress, share_of
from core.formats.files import read_json
from core.formats.images import picture_folders, regions, unread
from core.formats.images.axes import checked_axes, describe_axes
from core.formats.images.channel_names import channel_names, kind_in, known_words
from core.formats.images.colours import grey_if_colourless
from core.formats.images.companions import companion_path, describe_companion
from core.formats.images.reading import (
    ChoiceNeeded,
    Corners,
    ImageSeries,
    NoSuchChoice,
    Request,
    refusing,
)
from core.formats.images.signatures import (
    REGION_SUFFIX,
    family_of,
    holds_structures,
    is_dicom,
    zarr_headers,
)
from core.imaging.image import Image

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".tif", ".tiff"),
    *(".dcm", ".dicom", ".ima", ".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr"),
    *(".mha", ".mhd", ".czi", ".nd2", ".lif", ".svs", ".ndpi", ".btf", REGION_SUFFIX),
)
_MAX_LISTED = 30
_NNUNET_TIFF = re.compile(r"(?:images(?:Tr|Ts|Va)/(.+)_\d{4}|labels(?:Tr|Ts|Va)/(.+))\.tiff?")


def open_image(
    path: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    series: int | Sequence[int | None] | None = None,
    time: int | None = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    unit: str = "",
    interval: float | None = None,
    region: Corners | None = None,
    level: int | None = None,
    progress: Progress = no_progress,
) -> Image:
    """Open a file, or a folder of DICOM files or of pictures, in real values and true units.

    Several paths, or several series, become the channels of one image on the first one's grid.
    `series` and `time` count from 0, and `ChoiceNeeded` is raised if one is needed and not given.
    `axes` says what the stored array's axes are, such as "ZCYX", where the file is wrong or silent.
    `spacing`, in array order and in `unit` (mm unless given), takes the place of the file's, and
    so does `interval`, the seconds between a film's frames.
    Of a slide, `region` reads ((top, left), (bottom, right)) in pixels of its finest level, and
    `level` counts its resolutions from that one.
    """
    paths = [Path(one) for one in ([path] if isinstance(path, str | PathLike) else path)]
    chosen: list[Any] = [*series] if isinstance(series, list | tuple) else [series] * len(paths)
    paths *= len(chosen) if len(paths) == 1 else 1
    if len(chosen) != len(paths) or not paths:
        raise InputError(f"Give a series for each path, not {len(chosen)} for {len(paths)}.")
    parts = len(paths) + (len(paths) > 1)
    request = Request(time, region=regions.checked_corners(region), level=level)
    images = [
        load(one, chosen[n], replace(request, progress=share_of(progress, n, parts)), axes)
        for n, one in enumerate(paths)
    ]
    image = add_images(images[0], images[1:], share_of(progress, parts - 1, parts))
    if interval is not None:
        image = replace(image, interval=interval)
    return image if spacing is None else image.with_spacing(spacing, unit)  # type: ignore[arg-type]


def add_images(image: Image, others: Sequence[Image], progress: Progress = no_progress) -> Image:
    """With other images of its case as further channels, resampled on its grid."""
    if not others:
        return image
    from core.imaging.stacking import stack_images

    every = [image, *others]
    names = [_kind_of(one.source.path) if one.source.path else "" for one in every]
    names = names if len({one.source.path for one in every}) > 1 else []
    added = ({**describe_companion(image, one), "channels": one.channel_count} for one in others)
    return stack_images(every, names, progress).with_source(
        companions=(*image.source.companions, *added)
    )


def open_companions(image: Image, companions: Sequence[Mapping[str, Any]]) -> Image:
    """With the images that lie beside its file as these companions say."""
    others = []
    for each in companions:
        path = companion_path(image.source.path or Path(), each)
        others.append(load(path, each.get("series"), Request(each.get("time")), each.get("axes")))
    return add_images(image, others)


def list_series(path: str | PathLike[str], progress: Progress = no_progress) -> list[ImageSeries]:
    """The images in a file or DICOM folder, from headers alone."""
    path = Path(path)
    with refusing(path):
        pictures = picture_folders.pictures_in(path) if path.is_dir() else []
        if len(pictures) > 1 and not any(map(is_dicom, path.iterdir())):
            return picture_folders.scan(pictures, list_series)
        unread.check_ending(path)
        family = family_of(path) or ("dicom" if path.is_dir() else None)
        if family is None:
            raise InputError(unread.why_unknown(path))
        if family == "region":
            return [regions.scan(path, list_series)]
        reader = "dicom.series" if family == "dicom" else f"images.{family}"
        found = import_module(f"core.formats.{reader}").scan(path, progress)
        if not found:
            raise InputError("it holds no image.")
        return found


def find_again(image: Image, progress: Progress = no_progress) -> tuple[Path, list[ImageSeries]]:
    """Where an image came from, and all that is there. For one DICOM file, that is its folder."""
    if image.source.path is None:
        raise InputError("This image did not come from a file.")
    is_part = (
        image.source.series is None and image.source.time is None and is_dicom(image.source.path)
    )
    path = image.source.path.parent if is_part else image.source.path
    return path, list_series(path, progress)


def load(
    path: Path,
    series: int | None,
    request: Request,
    axes: str | None = None,
    like: Image | None = None,
) -> Image:
    """`like` is the image that labels are for."""
    share = 0.3 if os.path.isdir(path) else 0.0  # noqa: PTH112 (Path.is_dir can raise)
    found = list_series(path, share_of(request.progress, 0, 1, share))
    if series is None and len(found) > 1:
        options = [str(one) for one in found]
        listed = "; ".join(f"{n}: {option}" for n, option in enumerate(options[:_MAX_LISTED]))
        more = "; …" if len(options) > _MAX_LISTED else ""
        message = f"{path.name} holds {len(found)} series. Choose one: {listed}{more}."
        raise ChoiceNeeded(message, "series", options, found)
    index = _checked_choice(series, len(found), "series", path)
    chosen, spacing = found[index], _spacing_beside(path)
    if spacing and axes is None and chosen.axes_guessed and len(chosen.stored_shape) == 3:
        axes = "ZYX"  # nnU-Net gives each channel a file
    if request.as_labels:
        axes = axes or _axes_of_labels(chosen, like)
        if chosen.needs_time and axes is None and like is not None:
            request = replace(request, time=like.source.time)
    elif axes is None and request.time is None and (names := _sequence_names(path, chosen)):
        image = load(path, series, request, chosen.other_axes[1])
        return replace(image, channel_names=names)
    if axes is not None:
        with refusing(path):
            if chosen.with_axes is None:
                raise InputError("you cannot choose the axes for a file of this format.")
            axes = checked_axes(axes, chosen.stored_shape)
            chosen = chosen.with_axes(axes)
    if request.time is None and chosen.needs_time:
        last = chosen.times - 1
        message = f"{path.name} holds {chosen.times} time points. Choose a time from 0 to {last}."
        if chosen.other_axes:
            message += f" If they are sequences or channels, give the axes {chosen.other_axes[1]}."
        raise ChoiceNeeded(message, "time", [f"time {n}" for n in range(chosen.times)], found)
    _check_part(path, chosen, request)
    moment = _checked_choice(request.time, chosen.times, "time", path)
    time = moment if request.time is not None and chosen.times > 1 else None
    progress = share_of(request.progress, share, 1, 1 - share)
    with refusing(path):
        image = chosen.load(replace(request, time=time, progress=progress))
    if "S" not in (axes or "") or request.as_labels:
        image = grey_if_colourless(image)
    if spacing and image.ndim == 3:
        grid = replace(image.file_grid, affine=None, depth_assumed=False)
        unit = image.unit if image.calibrated else "mm"
        image = replace(image, spacing=spacing, unit=unit, file_grid=grid)
    request.progress(1.0)
    return image.with_source(
        path=path.absolute(),
        series=index if len(found) > 1 else None,
        time=time,
        axes=axes,
        has_regions=image.source.has_regions or chosen.overview is not None,
        guessed_axes=describe_axes(chosen.axes, chosen.stored_shape) if chosen.axes_guessed else "",
    )


def _check_part(path: Path, chosen: ImageSeries, request: Request) -> None:
    if request.region is not None and chosen.overview is None:
        raise InputError(f"{path.name} is not a slide, so you cannot open just a region of it.")
    _checked_choice(request.level, len(chosen.downsamples) or 1, "level", path)
    is_whole = request.region is None and request.level is None and not request.as_labels
    if is_whole and chosen.needs_region(request.time):
        size = " × ".join(f"{length:,}" for length in reversed(chosen.shape))
        scales = ", ".join(f"{n} (1/{factor:.3g})" for n, factor in enumerate(chosen.downsamples))
        raise ChoiceNeeded(
            f"{path.name} has {size} pixels. Mark regions of it in the window, "
            f"or give a region or a level: {scales}.",
            "region",
        )


def _spacing_beside(path: Path) -> tuple[float, ...]:
    """nnU-Net keeps that of the TIFF volumes CASE_0000.tif and CASE.tif in CASE.json."""
    match = _NNUNET_TIFF.fullmatch(f"{path.absolute().parent.name}/{path.name}")
    if match is None or not (file := path.with_name(f"{match[1] or match[2]}.json")).is_file():
        return ()
    match read_json(file):
        case {"spacing": [_, _, _] as given} if all(
            type(length) in (int, float) and 0 < length < 1e30 for length in given
        ):
            return tuple(map(float, given))
    raise InputError(f'{file.name} must give three lengths, as in {{"spacing": [2, 0.5, 0.5]}}.')


def _sequence_names(path: Path, found: ImageSeries) -> tuple[str, ...]:
    """Those on the fourth axis of a Decathlon file, which its dataset.json lists."""
    if not (found.needs_time and found.other_axes):
        return ()
    names = channel_names(dataset_channels(path))
    return names if len(names) == found.times else ()


def dataset_channels(path: Path) -> list[str]:
    """As the dataset.json above an image's folder names them, if there is one."""
    try:
        stated = read_json(path.absolute().parents[1] / "dataset.json")
        listed = stated.get("channel_names") or stated["modality"]
        return [str(listed[str(n)]) for n in range(len(listed))]
    except (InputError, LookupError, TypeError, AttributeError):
        return []


def _kind_of(path: Path) -> str:
    """The sequence in a file: by nnU-Net's number for it, or else by a word of its name."""
    numbered = re.search(r"_(\d{4})\.", path.name)
    listed = dataset_channels(path)[int(numbered[1]) :] if numbered else []
    return known_words(listed[0]) if listed else kind_in(path.name)


def _axes_of_labels(labels: ImageSeries, like: Image | None) -> str | None:
    """Labels have no channels. An axis is depth if the image says so, and otherwise layers."""
    if labels.with_axes is None:
        return None
    if len(labels.stored_shape) == 3 and not labels.other_axes:
        fits = labels.axes.startswith("C") if like is None else labels.stored_shape == like.shape
        if fits and ("C" in labels.axes or "S" in labels.axes):
            return "ZYX" if labels.axes_guessed or like is not None else None
    if len(labels.axes) - 1 == (3 if like is None else like.ndim) and labels.axes[0] in "TZ":
        is_moment = like is not None and like.source.time is not None and labels.axes[0] == "T"
        if not is_moment and not set("CS") & set(labels.axes):
            return "C" + labels.axes[1:]
    return None


def find_images(folder: str | PathLike[str]) -> list[Path]:
    """The cases in a folder and below it, in order. A DICOM series is listed as its folder."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder.")
    cases: list[Path] = []
    for files in _files_by_folder(folder):
        scans = {file for file in files if is_dicom(file)}
        if scans:
            from core.formats.dicom.series import cases_among

            cases += cases_among(sorted(scans))
        others = (file for file in files if file not in scans)
        cases += [f for f in others if f.name.lower().endswith(IMAGE_SUFFIXES) or zarr_headers(f)]
    return cases


def find_structures(folder: Path) -> list[Path]:
    """The DICOM SEG and RTSTRUCT files in a folder and below it."""
    return [file for files in _files_by_folder(folder) for file in files if holds_structures(file)]


def _files_by_folder(folder: str | PathLike[str]) -> Iterator[list[Path]]:
    """A Zarr counts as one file."""
    if zarr_headers(Path(folder)):
        yield [Path(folder)]
        return
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        zarrs = [name for name in folders if zarr_headers(Path(parent, name))]
        folders[:] = [name for name in folders if name not in zarrs]
        yield [Path(parent, name) for name in sorted(names + zarrs) if not name.startswith(".")]


def _checked_choice(given: Any, count: int, keyword: str, path: Path) -> int:
    if given is None:
        return 0
    if not isinstance(given, Integral) or not 0 <= int(given) < count:
        allowed = f"from 0 to {count - 1}" if count > 1 else "0, the only one"
        message = f"{path.name} has no {keyword} {given!r:.40}. Choose {allowed}."
        raise NoSuchChoice(message, keyword, count)
    return int(given)
