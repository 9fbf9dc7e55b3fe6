"""Recipes: how to outline an image and what to write, for a batch to do on many."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from core.contours.finder import Finder
from core.contours.methods import DEFAULT_METHOD, METHODS
from core.contours.seeds import read_seeds
from core.document.image import MILLIMETRES, Image
from core.errors import InputError
from core.formats.files import check_format, read_json, write_json
from core.formats.labels import LABEL_SUFFIXES, SHAPE_SUFFIXES
from core.solving.catalogue import find_method
from core.solving.parameters import resolve

VERSION = 1
LABEL_KINDS = ("auto", *LABEL_SUFFIXES, *SHAPE_SUFFIXES)
TABLE_KINDS = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class Outputs:
    labels: str | None = "auto"  # an ending; "auto" takes one that keeps the image's geometry
    overlays: bool = True
    table: str | None = ".csv"
    summary: bool = False  # a second table, with one row for each image


@dataclass(frozen=True)
class Recipe:
    """All plain JSON. It has seeds or a finder, and the method is what runs from the seeds."""

    method: str = DEFAULT_METHOD
    parameters: dict[str, Any] = field(default_factory=dict)
    seeds: list[dict[str, Any]] = field(default_factory=list)
    finder: dict[str, Any] | None = None
    channels: list[int] | None = None
    plane: list[int] | None = None  # the axis and index of the one slice to work in
    series: int | None = None
    time: int | None = None
    spacing: list[float] | None = None  # in `unit`, in place of each file's own
    unit: str = ""
    display: dict[str, Any] | None = None  # for the overlays of images that it fits
    outputs: Outputs = Outputs()

    @property
    def mask_files(self) -> list[Path]:
        return [Path(seed["mask"]) for seed in self.seeds if isinstance(seed.get("mask"), str)]

    def to_json(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value not in (None, "", [])}
        return {"format": "contourlab-recipe", "version": VERSION, **given}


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
    try:
        _check_keys(given, Recipe)
        return _checked(Recipe(**{k: v for k, v in given.items() if v is not None}), folder)
    except InputError as refusal:
        raise InputError(f"{name}: {refusal}") from None


def _checked(given: Recipe, folder: Path) -> Recipe:
    if (given.seeds == []) == (given.finder is None):
        raise InputError('it needs "seeds" or a "finder", and not both.')
    if not isinstance(given.parameters, dict):
        raise InputError('"parameters" must be names with values, such as {"sigma": 2}.')
    if given.finder is None:
        values = resolve(find_method(METHODS, given.method).parameters, given.parameters)
        parameters = {name: values[name] for name in given.parameters}
    elif given.parameters or given.channels or given.plane or given.method != DEFAULT_METHOD:
        raise InputError('"method", "parameters", "channels" and "plane" go with seeds only.')
    else:
        parameters = {}
    plane = _counts(given.plane, "plane")
    if plane is not None and (len(plane) != 2 or plane[0] > 2):
        raise InputError('"plane" must be an axis from 0 to 2 and a slice, such as [0, 12].')
    if not isinstance(given.display, dict | None):
        raise InputError('"display" must be as the window saves it, or be left out.')
    spacing, unit = _read_spacing(given.spacing, given.unit)
    return Recipe(
        method=given.method,
        parameters=parameters,
        seeds=_read_seeds(given.seeds, folder),
        finder=None if given.finder is None else Finder.from_json(given.finder).to_json(),
        channels=_counts(given.channels, "channels"),
        plane=plane,
        series=None if given.series is None else _count(given.series, "series"),
        time=None if given.time is None else _count(given.time, "time"),
        spacing=spacing,
        unit=unit,
        display=given.display,
        outputs=_read_outputs(given.outputs),
    )


def _read_seeds(entries: Any, folder: Path) -> list[dict[str, Any]]:
    entries = [entries] if isinstance(entries, dict) else entries
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError('"seeds" must be a list, such as [{"kind": "click", "points": [[y, x]]}].')
    ndim = next((3 for entry in entries if _axes_of(entry) == 3), 2)
    # Whether a mask fits is known only for each image, so here a click stands in for it.
    stand_in = {"kind": "click", "points": [[0] * ndim]}
    drawn = [{**entry, **stand_in} if entry.get("kind") == "mask" else entry for entry in entries]
    seeds = read_seeds(drawn, Image(np.zeros((1,) * ndim)))
    if seeds and not any(seed.label for seed in seeds):
        raise InputError("all its seeds mark background, and none an object.")
    return [
        _with_mask_found(entry, folder) if entry["kind"] == "mask" else seed.to_json()
        for entry, seed in zip(entries, seeds, strict=True)
    ]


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
    if isinstance(given, Outputs):
        return given
    if not isinstance(given, dict):
        raise InputError('"outputs" must be such as {"labels": ".tif", "overlays": false}.')
    _check_keys(given, Outputs)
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


def _check_keys(given: Mapping[str, Any], kind: type) -> None:
    known = [fact.name for fact in fields(kind)]
    if unknown := [key for key in given if key not in known]:
        raise InputError(f"there is no key {unknown[0]!r:.40}. Use {', '.join(known)}.")


def _counts(given: Any, name: str) -> list[int] | None:
    if given is not None and not (isinstance(given, list) and given):
        raise InputError(f'"{name}" must be a list of whole numbers, not {given!r:.40}.')
    return given and [_count(item, name) for item in given]


def _count(given: Any, name: str) -> int:
    if type(given) not in (int, float) or not 0 <= given < 2**31 or given % 1:
        raise InputError(f'"{name}" takes whole numbers from 0, not {given!r:.40}.')
    return int(given)
