"""One case of a batch. It writes nothing: its files go back in the reply."""

import base64
import hashlib
import json
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import core
from core.batch import Reply
from core.batch.overlay import overlay_png
from core.errors import InputError
from core.formats.files import MAX_JSON_BYTES, read_bytes
from core.formats.labels import suitable_ending
from core.formats.native.recipe import Recipe, read_recipe
from core.imaging.image import Image
from core.segmentation.finder import Finder
from core.segmentation.plan import SegmentationPlan


def run_case(stored: dict[str, Any], path: str, earlier: str | None, edited: str | None) -> Reply:
    """`earlier` is the fingerprint of results that are already there.

    `edited` is a label file that someone has changed. It is measured in place of new labels.
    """
    recipe = read_recipe(stored)
    image, notes = _open(recipe, path)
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
    files = {}
    if labels is None:
        labels = _segment(recipe, image)
        if outputs.labels:
            ending = suitable_ending(image) if outputs.labels == "auto" else outputs.labels
            with TemporaryDirectory() as folder:
                core.save_labels(Path(folder, "labels" + ending), labels, like=image)
                files["labels" + ending] = Path(folder, "labels" + ending).read_bytes()
    if outputs.overlays:
        files["overlay.png"] = overlay_png(image, labels, recipe.display)
    if outputs.table or outputs.summary:
        files["rows.json"] = json.dumps(core.measure(image, labels).to_dict("list")).encode()
    return {
        "fingerprint": fingerprint,
        "objects": len(np.unique(labels[labels != 0])),
        "notes": notes,
        "files": {name: base64.b64encode(data).decode() for name, data in files.items()},
    }


def _open(recipe: Recipe, path: str) -> tuple[Image, list[str]]:
    """The image, and what there is to say about its pixel size."""
    choices = {"series": recipe.series, "time": recipe.time, "axes": recipe.axes}
    image = core.open_image(path, **{k: v for k, v in choices.items() if v is not None})
    if recipe.spacing is None:
        return image, []
    if image.calibrated:
        return image, ["pixel size from its own file"]
    if len(recipe.spacing) < image.ndim and not image.frames:
        return image, ["in pixels, because the recipe has no slice thickness"]
    spacing = (recipe.spacing[0], *recipe.spacing)[-image.ndim :]
    note = f"pixel size {recipe.pixel_size} from the recipe"
    return image.with_spacing(spacing, recipe.unit), [note]


def _segment(recipe: Recipe, image: Image) -> np.ndarray:
    if recipe.plan is None:
        return Finder.from_json(recipe.finder).find(image)
    return SegmentationPlan.from_json(recipe.plan, image).run(image).labels


def _fingerprint(recipe: Recipe, image: Image, edited: np.ndarray | None) -> str:
    """Of all that the results depend on. A file's name and date would not show every change."""
    ignored = ("pixels", "source", "source_files")
    metadata = {name: value for name, value in vars(image).items() if name not in ignored}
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
