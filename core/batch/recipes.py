"""The recipes that a Segment session stands for, and the one that a study keeps."""

from collections.abc import Mapping
from dataclasses import replace

from core.contours.methods import METHODS
from core.document.label_table import Label
from core.formats.native.recipe import Recipe, open_recipe, opening_choices, save_recipe
from core.imaging.stains import SIXTHS, STAINS
from core.segmentation.plan import SegmentationPlan
from core.sessions.segment import SegmentState
from core.sessions.study import Study

_KEPT = "recipe.json"


def recipes_of(
    state: SegmentState,
    last_plan: SegmentationPlan | None,
    targets: Mapping[int, Label],
    sequences: int = 1,
) -> dict[str, Recipe]:
    """By title, each way in which the set-up could find objects. `last_plan` had the last seeds.

    `targets` has the label that each group of those seeds went to. A study has paired the image
    from so many `sequences`.
    """
    image, found = state.image, {}
    shared = Recipe(
        analysis=state.analysis,
        separate_stains=image.channel_names == STAINS,
        stain_unit=SIXTHS if image.unit_of(0) == SIXTHS else "",
        interval=image.interval,
        display=state.display.to_json() if state.display.by_hand else None,
        **opening_choices(image),
    )
    if sequences > 1 and sequences == len(image.source.companions) + 1:
        shared = replace(shared, companions=None)
    if image.file_grid.sized_by_hand and image.slide_spacing and image.calibrated:  # set by hand
        shared = replace(shared, spacing=list(image.slide_spacing), unit=image.unit)
    if (segmenter := state.base_plan.segmenter) is not None:
        plan = SegmentationPlan(segmenter=segmenter).to_json()
        found["Drafts from the finished cases"] = replace(shared, plan=plan)
    table = replace(state.document.table, classes={}, in_masks={})
    listed = replace(shared, label_table=table.to_json()) if table.labels else shared
    if state.finder is not None:
        title = "Drafts from the last example objects"
        recipe = replace(listed, finder=state.finder.to_json())
        if label := table.labels.get(state.active_label):
            title += f", all as {label.name}"
            recipe = replace(recipe, targets=[[1, state.active_label]])
        found[title] = recipe
    if last_plan is not None:
        taught = " and the strokes" * (last_plan.classifier is not None)
        title = f"{METHODS[last_plan.method].title}, from the last seeds{taught}"
        pairs = [[group, n] for group, label in targets.items() if (n := table.successor(label))]
        found[title] = replace(listed, plan=last_plan.to_json(), targets=pairs or None)
    if (classifier := state.base_plan.classifier) is not None:
        plan, min_size = SegmentationPlan(classifier=classifier).to_json(), state.teaching.min_size
        found["Drafts from the painted strokes"] = replace(listed, plan=plan, min_size=min_size)
    return found


def kept_recipe(study: Study) -> Recipe | None:
    """With the study's gates and pixel size as they are now."""
    if not (study.store / _KEPT).exists():
        return None
    recipe, settings = open_recipe(study.store / _KEPT), study.settings
    if (finder := recipe.finder) and finder.get("spacing"):
        spacing, unit = settings.corrected(finder["spacing"], finder["unit"])
        finder = finder | {"spacing": list(spacing), "unit": unit}
    return replace(recipe, finder=finder, analysis=settings.analysis or recipe.analysis)


def keep_recipe(study: Study, recipe: Recipe) -> None:
    """Its gates become the study's."""
    save_recipe(study.make_room(study.store / _KEPT), recipe)
    study.change(analysis=recipe.analysis)
