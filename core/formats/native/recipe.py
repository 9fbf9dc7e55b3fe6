"""Recipes: how to outline an image and what to write, for a batch to do on many."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from core.contours.methods import DEFAULT_METHOD
from core.contours.seeds import read_seeds
from core.document.label_table import LabelTable
from core.errors import InputError, check_format
from core.formats.files import read_json, write_json
from core.formats.images.companions import check_companion
from core.formats.labels import LABEL_SUFFIXES, SHAPE_SUFFIXES
from core.imaging.image import MILLIMETRES, Image
from core.imaging.stains import OD, SIXTHS
from core.measurement.analysis import ANALYSIS_KEYS, Analysis
from core.segmentation.finder import Finder
from core.segmentation.pixel_classifier import PixelClassifier
from core.segmentation.plan import PLAN_KEYS, SegmentationPlan, read_option

VERSION = 3
_PLAN_SOURCES = ("seeds", "classifier", "segmenter")  # what lets a plan find objects
LABEL_KINDS = ("auto", *LABEL_SUFFIXES, ".seg.nrrd", *SHAPE_SUFFIXES, ".dcm")
TABLE_KINDS = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class Outputs:
    labels: str | None = "auto"  # an ending; "auto" takes one that keeps the image's geometry
    overlays: bool = True
    table: str | None = ".csv"
    summary: bool = True  # a table with one row for each image, and its plot


@dataclass(frozen=True)
class Recipe:
    """Find, measure, gate and classify. Objects come from a plan or from a finder."""

    # As `SegmentationPlan.to_json` gives it. A mask seed may name a file, read for each image.
    # With a classifier and no seeds, each piece of the classifier's map is an object.
    plan: dict[str, Any] | None = None
    finder: dict[str, Any] | None = None
    analysis: Analysis = field(default_factory=Analysis)
    min_size: int | None = None  # of such a piece, in pixels
    label_table: dict[str, Any] | None = None  # as `LabelTable.to_json` gives it
    targets: list[list[int]] | None = None  # pairs of a seed's label and its number in that table
    series: int | None = None
    time: int | None = None
    axes: str | None = None
    picture_folders: bool = False  # each folder of pictures is one volume or film
    companions: list[dict[str, Any]] | None = None  # a case's further images; None: as a study's
    channel_names: list[str] | None = None  # in the place of the files' own
    separate_stains: bool = False
    stain_unit: str = ""  # of the separated channels, if that is not optical density
    interval: float | None = None  # between frames, in seconds, for the films that state none
    spacing: list[float] | None = None  # in `unit`, for the files that state none
    unit: str = ""
    display: dict[str, Any] | None = None  # for the overlays of images that it fits
    outputs: Outputs = Outputs()

    @property
    def mask_files(self) -> list[Path]:
        seeds = self.plan["seeds"] if self.plan else []
        return [Path(seed["mask"]) for seed in seeds if isinstance(seed.get("mask"), str)]

    @cached_property
    def table(self) -> LabelTable:
        """The labels that its objects have."""
        if self.plan and self.plan.get("segmenter") and not self.plan["seeds"]:
            return read_option("segmenter", self.plan).table
        return LabelTable.from_json(self.label_table or {"labels": []})

    @cached_property
    def classifier(self) -> PixelClassifier | None:
        return read_option("classifier", self.plan or {})

    @property
    def pixel_size(self) -> str:
        return f"{' × '.join(f'{length:g}' for length in self.spacing or ())} {self.unit}"

    def to_json(self) -> dict[str, Any]:
        """The plan's keys stand beside the recipe's own."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        own |= {"outputs": asdict(self.outputs)}
        given = {**(own.pop("plan") or {}), **own.pop("analysis").to_json(), **own}
        stated = {
            name: value
            for name, value in given.items()
            if value not in (None, "") and value is not False
        }
        return {"format": "contourlab-recipe", "version": VERSION, **stated}


_OWN_KEYS = [each.name for each in fields(Recipe) if each.name not in ("plan", "analysis")]
_KEYS = (*PLAN_KEYS, *ANALYSIS_KEYS, *_OWN_KEYS)


def opening_choices(image: Image) -> dict[str, Any]:
    """The fields of a recipe that open other cases as this image was opened."""
    return {
        **image.source.choices,
        "picture_folders": image.source.is_picture_folder,
        "companions": [dict(each) for each in image.source.companions],
        "channel_names": [*image.channel_names] if image.source.has_renamed_channels else None,
    }


def open_recipe(path: str | PathLike[str]) -> Recipe:
    path = Path(path)
    return read_recipe(read_json(path), path.name, path.absolute().parent)


def save_recipe(path: str | PathLike[str], recipe: Recipe) -> None:
    path = Path(path)
    write_json(path, read_recipe(recipe.to_json(), path.name).to_json())


def read_recipe(content: Any, name: str = "The recipe", folder: Path = Path()) -> Recipe:
    """Check all that can be checked without an image. Mask files are found from `folder`."""
    check_format(content, "recipe", VERSION, name)
    given = {key: value for key, value in content.items() if key not in ("format", "version")}
    if content["version"] == 1:  # where each file was a case
        given.setdefault("companions", [])
    if content["version"] < 3 and given.get("separate_stains"):  # as its finder or plan knows them
        given.setdefault("stain_unit", SIXTHS)
    try:
        _check_keys(given, _KEYS)
        given = {key: value for key, value in given.items() if value is not None}
        return _checked(given, analysis_in({**given, "version": content["version"]}), folder)
    except InputError as refusal:
        raise InputError(f"{name}: {refusal}") from None


def analysis_in(content: Mapping[str, Any]) -> Analysis:
    """Of a recipe of any version, or of its keys alone."""
    unit = SIXTHS if content.get("version") in (1, 2) else OD
    return Analysis.from_json(content).with_stains_in(unit, bool(content.get("separate_stains")))


def _checked(given: dict[str, Any], analysis: Analysis, folder: Path) -> Recipe:
    finder = given.get("finder")
    if any(given.get(key) for key in _PLAN_SOURCES) == (finder is not None):
        raise InputError(
            'it needs "seeds", a "segmenter" or a "finder". A finder must be used alone.'
        )
    interval = given.get("interval")
    if analysis.model is not None:
        from core.formats.native.model import model_from_json

        if not model_from_json(analysis.model, "its model").classes:
            raise InputError("its model predicts numbers, not classes.")
    if interval is not None and not (type(interval) in (int, float) and 0 < interval < 1e12):
        raise InputError('"interval" must be a number of seconds.')
    for key in ("separate_stains", "picture_folders"):
        if not isinstance(given.get(key, False), bool):
            raise InputError(f'"{key}" must be true or false.')
    for key, kind, what in (("companions", dict, "objects"), ("channel_names", str, "names")):
        listed = given.get(key, [])
        if not isinstance(listed, list) or not all(isinstance(each, kind) for each in listed):
            raise InputError(f'"{key}" must be a list of {what}.')
    idle = [key for key in PLAN_KEYS if given.get(key) and given[key] != DEFAULT_METHOD]
    if finder is not None and idle:
        raise InputError(f'"{idle[0]}" cannot be used with a "finder".')
    if not isinstance(given.get("display", {}), dict):
        raise InputError('"display" must be as the window saves it, or be left out.')
    if given.get("stain_unit", OD) not in (OD, SIXTHS):
        raise InputError(f'"stain_unit" must be {OD} or {SIXTHS}.')
    if not isinstance(given.get("axes", ""), str):
        raise InputError('"axes" must be letters, such as "CYX".')
    spacing, unit = _read_spacing(given.get("spacing"), given.get("unit", ""))
    table = LabelTable.from_json(given.get("label_table", {"labels": []}))
    return Recipe(
        label_table=table.to_json() if table.labels else None,
        targets=_read_targets(given.get("targets", []), table) or None,
        plan=_read_plan(given, folder) if finder is None else None,
        finder=None if finder is None else Finder.from_json(finder).to_json(),
        analysis=analysis,
        min_size=_count(given.get("min_size"), "min_size"),
        separate_stains=given.get("separate_stains", False),
        stain_unit=given.get("stain_unit", ""),
        interval=interval,
        series=_count(given.get("series"), "series"),
        time=_count(given.get("time"), "time"),
        axes=given.get("axes"),
        picture_folders=given.get("picture_folders", False),
        companions=[*map(check_companion, given["companions"])] if "companions" in given else None,
        channel_names=given.get("channel_names"),
        spacing=spacing,
        unit=unit,
        display=given.get("display"),
        outputs=_read_outputs(given.get("outputs", {})),
    )


def _read_plan(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    if isinstance(given.get("segmenter"), str):  # from here on the recipe holds it whole
        from core.formats.native.segmenter import open_segmenter

        given = given | {"segmenter": open_segmenter(folder / given["segmenter"])}
    entries = given.get("seeds", [])
    entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError('"seeds" must be a list, such as [{"kind": "click", "points": [[y, x]]}].')
    ndim = next((3 for entry in entries if _axes_of(entry) == 3), 2)
    # Whether a mask fits is known only for each image, so here a click stands in for it.
    stand_in = {"kind": "click", "points": [[0] * ndim]}
    drawn = [{**entry, **stand_in} if entry.get("kind") == "mask" else entry for entry in entries]
    blank = Image(np.zeros((1,) * ndim))
    seeds = read_seeds(drawn, blank)
    if seeds and not any(seed.label for seed in seeds):
        raise InputError("all its seeds mark background, and none an object.")
    checked = [
        _with_mask_found(entry, folder) if entry["kind"] == "mask" else seed.to_json()
        for entry, seed in zip(entries, seeds, strict=True)
    ]
    return SegmentationPlan.from_json(given | {"seeds": []}, blank).to_json() | {"seeds": checked}


def _axes_of(entry: dict[str, Any]) -> int:
    try:
        return np.shape(entry["points"])[-1]
    except (LookupError, ValueError):
        return 0


def _with_mask_found(entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    mask = entry.get("mask")
    if isinstance(mask, list):
        return entry
    try:
        if isinstance(mask, str) and (folder / mask).is_file():
            return {**entry, "mask": str((folder / mask).absolute())}
    except OSError:
        pass
    raise InputError(f"there is no mask file {mask!r:.80}.")


def _read_targets(given: Any, table: LabelTable) -> list[list[int]]:
    def is_pair(pair: Any) -> bool:
        match pair:
            case [int(group), int(number)]:
                return group > 0 and number in table.labels
        return False

    if not isinstance(given, list) or not all(map(is_pair, given)):
        raise InputError('"targets" must pair a seed\'s label with a number in "label_table".')
    return given


def _read_spacing(spacing: Any, unit: Any) -> tuple[list[float] | None, str]:
    if spacing is None:
        return None, ""
    if isinstance(spacing, list) and len(spacing) in (2, 3) and isinstance(unit, str):
        sized = Image(np.zeros((1,) * len(spacing)), tuple(spacing), unit=unit)
        if sized.spacing and sized.unit in MILLIMETRES:
            return list(sized.spacing), sized.unit
    units = ", ".join(MILLIMETRES)
    raise InputError(f'"spacing" must be 2 or 3 lengths, and "unit" one of {units}.')


def _read_outputs(given: Any) -> Outputs:
    if not isinstance(given, dict):
        raise InputError('"outputs" must be such as {"labels": ".tif", "overlays": false}.')
    _check_keys(given, [each.name for each in fields(Outputs)])
    chosen = Outputs(**given)
    if not (isinstance(chosen.overlays, bool) and isinstance(chosen.summary, bool)):
        raise InputError('"overlays" and "summary" must be true or false.')
    labels = _ending(chosen.labels, "labels", LABEL_KINDS)
    table = _ending(chosen.table, "table", TABLE_KINDS)
    if not (labels or table or chosen.overlays or chosen.summary):
        raise InputError("it asks for no output.")
    return Outputs(labels, chosen.overlays, table, chosen.summary)


def _ending(given: Any, name: str, kinds: tuple[str, ...]) -> str | None:
    if given is None or isinstance(given, bool):
        return kinds[0] if given else None
    for kind in kinds:
        if str(given).strip().lower() in (kind, kind.lstrip(".")):
            return kind
    raise InputError(f'"{name}" must be false or one of {", ".join(kinds)}, not {given!r:.40}.')


def _check_keys(given: Mapping[str, Any], known: Sequence[str]) -> None:
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"there is no key {unknown[0]!r:.40}. Use {', '.join(known)}.")


def _count(given: Any, name: str) -> int | None:
    if given is None:
        return None
    if type(given) not in (int, float) or not 0 <= given < 2**31 or given % 1:
        raise InputError(f'"{name}" takes whole numbers from 0, not {given!r:.40}.')
    return int(given)
