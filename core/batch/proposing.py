"""What a recipe makes of an image: the channels and pixel size that it needs, and its objects."""

from dataclasses import replace
from itertools import count

import numpy as np

from core.document.classes import set_classes
from core.document.document import Document
from core.document.label_table import LabelTable
from core.document.relabelling import conform, extended_table, imported, proposed
from core.formats.images.masks import Mask
from core.formats.images.opening import open_companions
from core.formats.native.recipe import Recipe
from core.imaging.boxes import Patch
from core.imaging.image import Image
from core.imaging.labels import as_labels
from core.imaging.stains import OD, STAINS, separate_stains
from core.measurement.table import objects_of
from core.segmentation.class_objects import MIN_SIZE, taught_classes, taught_objects
from core.segmentation.finder import Finder
from core.segmentation.plan import SegmentationPlan


def prepared(recipe: Recipe, image: Image) -> tuple[Image, list[str]]:
    """The image, which saved work may have prepared already, and a word on its pixel size."""
    if not image.source.companions:
        image = open_companions(image, recipe.companions or ())
    if recipe.separate_stains and image.channel_names != STAINS:
        image = separate_stains(image, recipe.stain_unit or OD)
    if recipe.channel_names and len(recipe.channel_names) == image.channel_count:
        image = replace(image, channel_names=tuple(recipe.channel_names))
    if image.frames and not image.interval:
        image = replace(image, interval=recipe.interval)
    if image.file_grid.depth_assumed:
        if recipe.spacing is None or len(recipe.spacing) < image.ndim:
            return image, ["no slice spacing in the file, so a pixel's width stands in for it"]
        return image.with_depth(recipe.spacing[0], recipe.unit), ["slice spacing from the recipe"]
    if image.calibrated and image.file_grid.sized_by_hand:
        return image, ["pixel size as set by hand"]
    if recipe.spacing is None:
        return image, []
    if image.calibrated:
        return image, ["pixel size from its own file"]
    if len(recipe.spacing) < image.ndim and not image.frames:
        return image, ["in pixels, because the recipe has no slice thickness"]
    spacing = (recipe.spacing[0], *recipe.spacing)[-image.ndim :]
    note = f"pixel size {recipe.pixel_size} from the recipe"
    return image.with_slide_spacing(spacing, recipe.unit), [note]


def propose(recipe: Recipe, document: Document) -> str | None:
    """Give an empty document the recipe's objects. Its labels join the study's by name.

    A segmenter also says why its draft needs care, or "" if it does not.
    """
    image, wanted, classes = document.image, _with_labels_of(recipe, document.table), {}
    document.table = table = recipe.table
    doubt = None
    plan = None if recipe.plan is None else SegmentationPlan.from_json(recipe.plan, image)
    if plan is None:
        labels = _numbered(Finder.from_json(recipe.finder).find(image), recipe)
    elif plan.segmenter is not None and not plan.seeds:
        labels, doubt = plan.segmenter.propose(image, force=True), plan.segmenter.doubt(image)
    elif plan.classifier is not None and not plan.seeds:
        min_size = MIN_SIZE if recipe.min_size is None else recipe.min_size
        pieces, taught = taught_objects(image, plan.classifier, min_size)
        classes = {max(table.labels, default=0) + n: name for n, name in taught.items()}
        labels = _numbered(pieces, recipe)
    else:
        labels = _numbered(plan.run(image).labels, recipe)
    if table.regions and plan and plan.segmenter:
        document.commit(proposed(document, labels, plan.segmenter.instances))
    else:
        document.edit("Propose", Patch((0,) * labels.ndim, labels), objects_of(image, labels))
    document.commit(set_classes(document, classes, predicted=True))
    conform(document, table.superseded_by(wanted))
    return doubt


def add_labels(recipe: Recipe, document: Document, mask: Mask) -> None:
    """Give an empty document the objects of a result that somebody has corrected."""
    document.table = _with_labels_of(recipe, document.table)
    if mask.has_objects:
        document.commit(imported(document, mask.layers, mask.names, {}, True))
    if recipe.classifier and not (recipe.plan or {}).get("seeds"):
        classes = taught_classes(document.image, recipe.classifier, document.labels)
        document.commit(set_classes(document, classes, predicted=True))


def _with_labels_of(recipe: Recipe, table: LabelTable) -> LabelTable:
    own = recipe.table
    return extended_table(table, own.names, own.colours) if table.labels else own


def _numbered(labels: np.ndarray, recipe: Recipe) -> np.ndarray:
    """In the numbers of the recipe's label table. All that a finder finds is one group."""
    if not (table := recipe.table).labels:
        return labels
    if recipe.finder and recipe.targets:
        labels = labels.clip(0, 1)
    targets = {pair[0]: pair[1] for pair in recipe.targets or ()}
    free = count(max(table.labels) + 1)
    numbers = [targets.get(group) or next(free) for group in range(1, int(labels.max()) + 1)]
    return as_labels(np.array([0, *numbers])[labels], labels.shape)
