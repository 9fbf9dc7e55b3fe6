"""What has happened to a study's files since work was saved on them."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.document.document import Document
from core.errors import InputError
from core.formats.images.opening import open_image
from core.formats.images.signatures import REGION_SUFFIX
from core.formats.inputs import files_of, holds_pixels_of, is_among, same_pixels
from core.formats.native.project import open_document, peek_document
from core.imaging.affine import affine_of
from core.imaging.image import Image
from core.imaging.stains import STAINS, separate_stains
from core.sessions.study import Study

_MAX_COMPARED = 50  # images that are opened to find those of projects with no fingerprint


def changed_image(study: Study, name: str, saved: Document) -> Document | None:
    """The case's image as it is now, if that is not the one which was outlined."""
    earlier, stamp = saved.image, study.stamp(name)
    if stamp == saved.source_stamp:
        return None
    choices = earlier.source.choices
    try:
        fresh = study.read_image(name, **choices)
    except InputError:
        return None  # the saved pixels are the only ones that there are
    document = study.new_document(name, fresh)
    # Separated stains and added images make other pixels of the very same files.
    is_derived = earlier.shape == fresh.shape and earlier.channel_names != fresh.channel_names
    if is_derived and name.endswith(REGION_SUFFIX):  # whose slide is too large for a fingerprint
        is_derived = _is_made_from(earlier, fresh)
    is_same_pairing = len(stamp.split()) == len(saved.source_stamp.split())
    if is_derived and is_same_pairing and document.inputs <= saved.inputs:
        saved.source_stamp = stamp
        return None
    # Version 1 knew no sequences, so its cases gain theirs.
    gains_sequences = not saved.source_stamp and len(study.cases[name].images) > 1
    compared = open_image(study.image_path(name), **choices) if gains_sequences else fresh
    is_sized_by_hand = earlier.file_grid.sized_by_hand
    if same_pixels(compared, earlier) and (
        is_sized_by_hand or np.allclose(affine_of(fresh), affine_of(earlier), 1e-4, 1e-6)
    ):
        saved.source_stamp = stamp
        saved.inputs = saved.inputs | document.inputs
        if gains_sequences:
            sized = is_sized_by_hand and fresh.with_spacing(earlier.spacing, earlier.unit)
            saved.image = sized or fresh
        return None
    document.table = saved.table
    return document


def _is_made_from(derived: Image, image: Image) -> bool:
    if derived.channel_names[:3] == STAINS and image.rgb:
        image = separate_stains(image, derived.unit_of(0))
    first = derived.by_channel[..., : image.channel_count]
    return first.shape == image.by_channel.shape and np.allclose(first, image.by_channel, atol=1e-5)


def has_changed_mask(study: Study, name: str, saved: Document) -> bool:
    """Whether the work began from a mask, and the case's mask is another now."""
    return bool(saved.mask_stamp) and study.mask_stamp(name) not in ("", saved.mask_stamp)


def renamed_images(study: Study) -> dict[str, str]:
    """The present name of each orphan whose image is here under another."""
    found: dict[str, str] = {}
    orphans = study.orphans()
    if not orphans:
        return found
    free = [name for name in study.names if not study.project_path(name).exists()]
    files = {name: files_of(study.image_path(name))[:1] for name in free}
    budget = _MAX_COMPARED
    for old in orphans:
        stored = peek_document(study.project_path(old))
        candidates = [name for name in free if name not in found.values()]
        if inputs := stored.get("inputs"):
            same = (n for n in candidates if any(is_among(f, inputs) for f in files[n]))
        elif stored and budget > 0:
            image, tried = open_document(study.project_path(old)).image, candidates[:budget]
            budget -= len(tried)
            same = (n for n in tried if holds_pixels_of(study.image_path(n), image))
        else:
            continue
        if new := next(same, None):
            found[old] = new
    return found


def followed(study: Study) -> Study:
    """The study under its folder's present name, even if another folder has taken the old one."""

    def is_its_folder(place: Path) -> bool:
        return place.is_dir() and os.path.samestat(place.stat(), study.identity or place.stat())

    with suppress(OSError):
        for place in () if is_its_folder(study.path) else study.path.parent.iterdir():
            if is_its_folder(place):
                is_inside = study.store.is_relative_to(study.path)
                store = place / study.store.relative_to(study.path) if is_inside else study.store
                samples = [place / os.path.relpath(mask, study.path) for mask in study.samples]
                return replace(study, path=place, store=store, samples=tuple(samples))
    return study
