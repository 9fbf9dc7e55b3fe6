"""One case of a batch. It writes nothing: its files go back in the reply."""

import base64
import hashlib
import json
from dataclasses import replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import core
from core.batch import Reply
from core.batch.chain import analyse
from core.batch.overlay import overlay_png
from core.document.classes import colours_in_order
from core.document.label_table import LabelTable
from core.document.objects import ObjectInfo, new_object
from core.errors import InputError
from core.formats.files import MAX_JSON_BYTES, read_bytes
from core.formats.images.opening import ChoiceNeeded, open_companions
from core.formats.labels import SHAPE_SUFFIXES, suitable_ending
from core.formats.native.recipe import Recipe, read_recipe
from core.imaging.image import Image
from core.imaging.labels import as_labels
from core.imaging.stains import separate_stains
from core.segmentation.class_objects import MIN_SIZE, taught_classes, taught_objects
from core.segmentation.finder import Finder
from core.segmentation.plan import SegmentationPlan


def run_case(
    stored: dict[str, Any], paths: list[str], earlier: str | None, edited: str | None
) -> Reply:
    """`paths` are the case's sequences. `earlier` is the fingerprint of results already there.

    `edited` is a label file that someone has changed. It is measured in place of new labels.
    """
    recipe = read_recipe(stored)
    image, notes = _open(recipe, paths)
    labels, outputs = None, recipe.outputs
    if edited is not None:
        try:
            labels = core.open_labels(edited, like=image)
            notes.append("from the labels that were edited")
        except InputError:
            notes.append(f"{Path(edited).name} was changed and cannot be read")
    fingerprint = _fingerprint(recipe, image, labels)
    if fingerprint == earlier:
        return {"fingerprint": fingerprint}
    plan = None if recipe.plan is None else SegmentationPlan.from_json(recipe.plan, image)
    analysis, is_edited, classes = recipe.analysis, labels is not None, dict[int, str]()
    if labels is None:
        labels, classes = _find(recipe, plan, image)
    else:  # a person has said which objects there are
        analysis = analysis.without_drops()
        if plan and plan.classifier and not plan.seeds:
            classes = taught_classes(image, plan.classifier, labels)
    table = analyse(image, labels, analysis, classes)
    labels = labels * np.isin(np.arange(int(labels.max()) + 1), table["label"])[labels]
    taught = (
        [name for n, name in plan.classifier.names.items() if n] if plan and plan.classifier else []
    )
    names, files = [*taught, *analysis.class_names], {}
    objects = _objects(table, names)
    listed = plan.segmenter.table if plan and plan.segmenter and not plan.seeds else _table(recipe)
    objects = {n: listed.applied(n, info) for n, info in objects.items()}
    table = table.assign(name=[objects[label].name for label in table["label"].tolist()])
    if outputs.labels and not is_edited:
        ending = suitable_ending(image) if outputs.labels == "auto" else outputs.labels
        if objects or ending not in (*SHAPE_SUFFIXES, ".dcm"):  # which cannot be empty
            with TemporaryDirectory() as folder:
                file = Path(folder, "labels" + ending)
                core.save_labels(file, labels, like=image, objects=objects, measurements=table)
                files[file.name] = file.read_bytes()
    if outputs.overlays:
        files["overlay.png"] = overlay_png(image, labels, objects, recipe.display)
    files["rows.json"] = json.dumps(table.to_dict("list")).encode()
    return {
        "fingerprint": fingerprint,
        "objects": len(objects),
        "area_shares": plan.classifier.area_shares(image) if plan and plan.classifier else {},
        "classes": names,
        "notes": notes,
        "files": {name: base64.b64encode(data).decode() for name, data in files.items()},
    }


def _objects(table: pd.DataFrame, names: list[str]) -> dict[int, ObjectInfo]:
    """A class has the same colour in every image."""
    colours = colours_in_order(names)
    objects = {}
    for label, name in zip(table["label"].tolist(), table["class"], strict=True):
        plain = new_object(label, ())
        objects[label] = replace(plain, category=name, colour=colours.get(name, plain.colour))
    return objects


def _open(recipe: Recipe, paths: list[str]) -> tuple[Image, list[str]]:
    """The image, and what there is to say about its pixel size."""
    choices = {"series": recipe.series, "time": recipe.time, "axes": recipe.axes}
    try:
        image = open_companions(core.open_image(paths, **choices), recipe.companions or ())
    except ChoiceNeeded as question:
        if question.keyword != "series":
            raise
        # Its message quotes the headers, and the report is a file that is passed on.
        raise InputError(
            f"It holds {len(question.options)} series, and the recipe names none."
        ) from None
    image = separate_stains(image) if recipe.separate_stains else image
    if recipe.channel_names and len(recipe.channel_names) == image.channel_count:
        image = replace(image, channel_names=tuple(recipe.channel_names))
    if image.frames and not image.interval:
        image = replace(image, interval=recipe.interval)
    if image.file_grid.depth_assumed:
        if recipe.spacing is None or len(recipe.spacing) < image.ndim:
            return image, ["no slice spacing in the file, so a pixel's width stands in for it"]
        return image.with_depth(recipe.spacing[0], recipe.unit), ["slice spacing from the recipe"]
    if recipe.spacing is None:
        return image, []
    if image.calibrated:
        return image, ["pixel size from its own file"]
    if len(recipe.spacing) < image.ndim and not image.frames:
        return image, ["in pixels, because the recipe has no slice thickness"]
    spacing = (recipe.spacing[0], *recipe.spacing)[-image.ndim :]
    note = f"pixel size {recipe.pixel_size} from the recipe"
    return image.with_spacing(spacing, recipe.unit), [note]


def _find(
    recipe: Recipe, plan: SegmentationPlan | None, image: Image
) -> tuple[np.ndarray, dict[int, str]]:
    """The labels, and any classes that come with them."""
    if plan is None:
        return _numbered(Finder.from_json(recipe.finder).find(image), recipe), {}
    if plan.segmenter is not None and not plan.seeds:
        return plan.segmenter.propose(image), {}
    if plan.classifier is not None and not plan.seeds:
        min_size = MIN_SIZE if recipe.min_size is None else recipe.min_size
        pieces, classes = taught_objects(image, plan.classifier, min_size)
        first = max(_table(recipe).labels, default=0)
        return _numbered(pieces, recipe), {first + n: name for n, name in classes.items()}
    return _numbered(plan.run(image).labels, recipe), {}


def _numbered(labels: np.ndarray, recipe: Recipe) -> np.ndarray:
    """In the numbers of the recipe's label table. All that a finder finds is one group."""
    if not (table := _table(recipe)).labels:
        return labels
    if recipe.finder and recipe.targets:
        labels = labels.clip(0, 1)
    targets = {pair[0]: pair[1] for pair in recipe.targets or ()}
    free = count(max(table.labels) + 1)
    numbers = [targets.get(group) or next(free) for group in range(1, int(labels.max()) + 1)]
    return as_labels(np.array([0, *numbers])[labels], labels.shape)


def _table(recipe: Recipe) -> LabelTable:
    return LabelTable.from_json(recipe.label_table) if recipe.label_table else LabelTable()


def _fingerprint(recipe: Recipe, image: Image, edited: np.ndarray | None) -> str:
    """Of all that the results depend on. A file's name and date would not show every change."""
    metadata = vars(image.with_source(path=None, files=())) | {"pixels": None}
    described = [recipe.to_json(), metadata, image.pixels.shape, image.pixels.dtype.str]
    digest = hashlib.sha256(_release())
    digest.update(json.dumps(described, sort_keys=True, default=str).encode())
    for mask in recipe.mask_files:
        digest.update(read_bytes(mask, 4 * MAX_JSON_BYTES))
    for part in (*image.pixels, *(() if edited is None else edited)):
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


@cache
def _release() -> bytes:
    """Another release may outline or measure differently."""
    try:
        return version("contourlab").encode()
    except PackageNotFoundError:
        return b""
