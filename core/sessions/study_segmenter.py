"""A study's segmenter: the cases that it learns from, where it is kept, and how sure it is."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

import numpy as np

from core.errors import InputError, Progress, check_format, no_progress
from core.formats.files import read_json, write_json
from core.formats.native.segmenter import SUFFIX, open_segmenter
from core.imaging.image import Image
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.train import prepare_training
from core.segmentation.segmenter.training import SegmenterTraining
from core.sessions.case_opening import Outdated, work_on
from core.sessions.study import Study
from core.sessions.study_masks import COUNTED
from core.sessions.study_store import DONE, STARTED, TO_DO, TO_REVIEW

_VERSION = 1
_PEEKED_CASES = 4


@dataclass(frozen=True)
class FinishedCases:
    """What people have finished, as (image, labels), read one case at a time.

    A case that is only started is left out, since its background may not be background.
    """

    study: Study
    names: tuple[str, ...]
    instances: bool  # the numbers only count objects
    is_binary: bool  # each case has one object, whatever its number

    @staticmethod
    def of(study: Study) -> "FinishedCases":
        names = tuple(
            name
            for name, status in study.statuses().items()
            if status in (DONE, TO_REVIEW) or (status == STARTED and _is_as_masked(study, name))
            if not study.has_odd_sequences(name)
        )
        if not names:
            raise InputError(
                "No case is finished. Outline a few and mark them as done, or open a study "
                "that has masks."
            )
        if study.numbers == COUNTED:
            return FinishedCases(study, names, True, False)
        if study.table.labels:
            return FinishedCases(study, names, False, False)
        masked_first = sorted(names, key=lambda name: study.mask_path(name) is None)
        peeked = [study.document(name).objects for name in masked_first[:_PEEKED_CASES]]
        # Numbers that were given in the order of drawing mean nothing. Those of a mask may.
        in_masks = {n for objects in peeked for n, info in objects.items() if info.identity}
        is_drawn = any(objects.keys() - in_masks for objects in peeked)
        return FinishedCases(study, names, is_drawn and max(map(len, peeked)) > 1, is_drawn)

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[tuple[Image, np.ndarray]]:
        listed, count = {} if self.instances else self.study.table.labels, 0
        for name in self.names:
            try:
                document, _ = work_on(self.study, name)
            except Outdated:
                continue
            except InputError as refusal:
                raise InputError(f"{self.study.titles[name]}: {refusal}") from None
            labels = document.labels
            if listed and document.objects.keys() - listed.keys():
                labels = labels * np.isin(labels, list(listed))
                if not labels.any():  # it would pass for a case with nothing in it
                    continue
            count += 1
            yield document.image, labels > 0 if self.is_binary and not self.instances else labels
        if listed and not count:
            raise InputError(
                "No object of the finished cases has a label from the table. "
                "To give an object the active label, select it and press Shift+L."
            )


def _is_as_masked(study: Study, name: str) -> bool:
    """A case is also saved for a renamed label or a Ctrl+S, which leave its mask as it came."""
    if study.mask_path(name) is None:
        return False
    with suppress(InputError):
        masked = study.begin(name)
        study.add_mask(name, masked)
        return np.array_equal(masked.labels, study.document(name).labels)
    return False


def prepare_study(
    study: Study, start: Segmenter | None, progress: Progress = no_progress
) -> SegmenterTraining:
    """It goes on from `start`, which has the study's numbers, unless its labels are others."""
    cases, table = FinishedCases.of(study), study.table
    if start and (start.instances != cases.instances or not all(start.labels)):
        start = None
    return prepare_training(cases, start, cases.instances, table, progress=progress)


def segmenter_path(study: Study) -> Path:
    return study.store / f"study{SUFFIX}"


def read_segmenter(study: Study) -> Segmenter | None:
    path = segmenter_path(study)
    return open_segmenter(path) if path.exists() else None


def keep_segmenter(study: Study, segmenter: Segmenter) -> None:
    """The one that it replaces is kept beside it."""
    path = study.make_room(segmenter_path(study))
    with suppress(InputError):
        if earlier := read_segmenter(study):
            earlier.save(path.with_stem("earlier"))
    segmenter.save(path)
    _certainty_path(study).unlink(missing_ok=True)


def propose_the_rest(
    study: Study, segmenter: Segmenter, progress: Progress = no_progress
) -> dict[str, float]:
    """How certain its proposal is for each case still to do: 0 for one unlike the others.

    The proposals themselves are made again when a case opens, so none can pass for a person's work.
    """
    names = [name for name, status in study.statuses().items() if status == TO_DO]
    names = list(filterfalse(study.has_odd_sequences, names))
    certainties = {}
    for done, name in enumerate(names):
        progress(done / len(names))
        try:
            certainties[name] = round(segmenter.certainty(study.image(name)), 4)
        except InputError:
            certainties[name] = 0.0
    content = {"format": "contourlab-certainty", "version": _VERSION, "cases": certainties}
    write_json(study.make_room(_certainty_path(study)), content)
    return certainties


def read_certainties(study: Study) -> dict[str, float]:
    with suppress(InputError, LookupError, TypeError, ValueError, AttributeError):
        content = read_json(_certainty_path(study))
        check_format(content, "certainty", _VERSION, "")
        return {name: float(each) for name, each in content["cases"].items() if name in study.cases}
    return {}


def _certainty_path(study: Study) -> Path:
    return study.store / "certainty.json"
