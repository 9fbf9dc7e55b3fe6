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
from core.batching import Reply
from core.batching.overlay import overlay_png
from core.contours.finder import Finder
from core.document.image import Image
from core.formats.files import MOST_JSON_BYTES, read_bytes
from core.formats.labels import suitable_ending
from core.formats.recipe import Recipe, read_recipe


def run_case(recipe: dict[str, Any], path: str, earlier: str | None) -> Reply:
    """`earlier` is the fingerprint of results that are already there."""
    steps = read_recipe(recipe)
    choices = {name: getattr(steps, name) for name in ("series", "time", "spacing", "unit")}
    image = core.open_image(path, **choices)
    fingerprint = _fingerprint(steps, image)
    if fingerprint == earlier:
        return {"fingerprint": fingerprint}
    labels, outputs = _outline(steps, image), steps.outputs
    files = {}
    if outputs.labels:
        ending = suitable_ending(image) if outputs.labels == "auto" else outputs.labels
        with TemporaryDirectory() as folder:
            core.save_labels(Path(folder, "labels" + ending), labels, like=image)
            files["labels" + ending] = Path(folder, "labels" + ending).read_bytes()
    if outputs.overlays:
        files["overlay.png"] = overlay_png(image, labels, steps.display)
    if outputs.table or outputs.summary:
        files["rows.json"] = json.dumps(core.measure(image, labels).to_dict("list")).encode()
    return {
        "fingerprint": fingerprint,
        "objects": len(np.unique(labels[labels != 0])),
        "files": {name: base64.b64encode(data).decode() for name, data in files.items()},
    }


def _outline(recipe: Recipe, image: Image) -> np.ndarray:
    if recipe.finder is not None:
        return Finder.from_json(recipe.finder).find(image)
    options = {"channels": recipe.channels, **recipe.parameters}
    if recipe.plane is None:
        return core.segment(image, recipe.seeds, recipe.method, **options).labels
    axis, index = recipe.plane
    return core.segment_slice(image, recipe.seeds, recipe.method, axis=axis, index=index, **options)


def _fingerprint(recipe: Recipe, image: Image) -> str:
    """Of all that the results depend on. A file's name and date would not show every change."""
    unplaced = ("pixels", "source", "source_files")
    facts = {name: value for name, value in vars(image).items() if name not in unplaced}
    described = [recipe.to_json(), facts, image.pixels.shape, image.pixels.dtype.str]
    digest = hashlib.sha256(_release())
    digest.update(json.dumps(described, sort_keys=True, default=str).encode())
    for mask in recipe.mask_files:
        digest.update(read_bytes(mask, 4 * MOST_JSON_BYTES))
    for part in image.pixels:
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


@cache
def _release() -> bytes:
    """Another release may outline or measure differently."""
    try:
        return version("contourlab").encode()
    except PackageNotFoundError:
        return b""
