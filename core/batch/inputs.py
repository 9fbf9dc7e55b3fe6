"""The cases among a batch's inputs, each in the study that it belongs to."""

import os
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from core.errors import InputError
from core.formats.images.companions import first_images
from core.formats.images.regions import holds_regions
from core.formats.native.recipe import Recipe
from core.sessions.cases import without_outputs
from core.sessions.pairing import Case
from core.sessions.study import Study, open_study
from core.sessions.study_pairing import Paired
from core.sessions.study_store import STORE
from core.sessions.study_tables import printable


def cases_among(
    sources: Sequence[Study | Path], recipe: Recipe, results: Collection[Path]
) -> dict[Path, tuple[str, Study]]:
    """For each case's first image, its path within the folder that holds them all, and its study.

    Work is found also where the inputs are only a part of a study, or hold several.
    """
    opened, found, bases = cache(open_study), dict[Path, tuple[Path, Study]](), []

    @cache
    def keeper(folder: Path) -> Study | None:
        """The nearest study in which somebody has worked."""
        if os.path.isdir(folder / STORE):  # noqa: PTH112 (Path.is_dir can raise)
            return opened(folder)
        return None if folder == folder.parent else keeper(folder.parent)

    study: Study | None
    for source in sources:
        if isinstance(source, Study):
            study, place = source, source.path
        else:
            study, place = opened(source) if os.path.isdir(source) else None, source  # noqa: PTH112
        paths = without_outputs(_images_of(study, recipe) if study else [place])
        if study and holds_regions(place):  # its study is that of a folder above
            paths = [path for path in paths if path.is_relative_to(place)]
        if recipe.picture_folders:
            paths = list(dict.fromkeys(path if path.is_dir() else path.parent for path in paths))
        for path in paths:
            owner = study if isinstance(source, Study) else keeper(path) or study
            if path not in results:
                found.setdefault(path.resolve(), (path, _case_at(path, owner, study, recipe)))
        bases += [place.parent if place in paths else place] * bool(paths)
    for mask in recipe.mask_files:
        found.pop(mask.resolve(), None)
    studies = dict(found.values())
    if not (firsts := first_images(studies, recipe.companions or ())):
        where = place if len(sources) == 1 else "the inputs"
        raise InputError(f"There is no image in {where}. Results of earlier batches are ignored.")
    roots = {
        anchor: os.path.commonpath([base for base in bases if base.anchor == anchor])
        for anchor in {base.anchor for base in bases}
    }
    return {p: (printable(p.relative_to(roots[p.anchor]).as_posix()), studies[p]) for p in firsts}


def _images_of(study: Study, recipe: Recipe) -> list[Path]:
    """A recipe with `companions` says itself which images belong together."""
    count = 1 if recipe.companions is None else None
    return [study.image_path(name) for case in study.cases.values() for name in case.images[:count]]


def _case_at(path: Path, owner: Study | None, given: Study | None, recipe: Recipe) -> Study:
    """A study of that one case. An image that is no case of any stands alone."""
    for study in filter(None, (owner, given)):
        if case := study.case_at(path):
            is_paired = recipe.companions is None or study.is_saved(case.name)
            return study.only(case if is_paired else Case(case.images[:1], case.mask))
    return Study(path.parent, path.parent / STORE, Paired({path.name: Case((path.name,))}))
