"""A study's segmenter: the cases that it learns from, where it is kept, and how sure it is."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import DAMAGE, InputError, Progress, check_format, counted, no_progress
from core.formats.files import read_json, write_json
from core.formats.native.segmenter import SUFFIX, open_segmenter
from core.imaging.image import Image
from core.networks.pretrained import pretrained_path
from core.segmentation.segmenter import train
from core.segmentation.segmenter.model import Segmenter
from core.segmentation.segmenter.training import SegmenterTraining
from core.sessions.case_opening import Outdated, work_on
from core.sessions.study import Study
from core.sessions.study_masks import COUNTED
from core.sessions.study_store import DONE, STARTED, TO_DO, TO_REVIEW

_VERSION = 1
_PEEKED_CASES = 4
_TEST_MASKS = "labelsTs"  # nnU-Net's, which are kept for scoring


@dataclass(frozen=True)
class FinishedCases:
    """What people have finished, as (image, labels), read one case at a time.

    A case that is only started is left out, since its background may not be background.
    """

    study: Study
    names: tuple[str, ...]
    instances: bool  # the numbers only count objects
    is_binary: bool  # each case has one object, whatever its number
    unreviewed: int = 0  # how many are masks that nobody has marked as done
    stamps: dict[str, Any] | None = None  # of the files when training began

    @staticmethod
    def of(study: Study, with_unreviewed: bool = True) -> "FinishedCases":
        statuses = study.statuses()
        names = tuple(
            name
            for name, status in statuses.items()
            if status == DONE or (with_unreviewed and _is_as_masked(study, name, status))
            if not study.has_odd_sequences(name)
        )
        if not names:
            raise InputError(
                "No case is finished. Outline a few and mark them as done, or open a study "
                "that has masks."
            )
        unreviewed = sum(statuses[name] != DONE for name in names)
        if study.numbers == COUNTED or study.table.labels:
            return FinishedCases(study, names, study.numbers == COUNTED, False, unreviewed)
        masked_first = sorted(names, key=lambda name: study.mask_path(name) is None)
        peeked = [study.document(name).objects for name in masked_first[:_PEEKED_CASES]]
        # Numbers that were given in the order of drawing mean nothing. Those of a mask may.
        in_masks = {n for objects in peeked for n, info in objects.items() if info.identity}
        is_drawn = any(objects.keys() - in_masks for objects in peeked)
        instances = is_drawn and max(map(len, peeked)) > 1
        return FinishedCases(study, names, instances, is_drawn, unreviewed)

    def stamped(self) -> "FinishedCases":
        """With the times at which its files were last changed."""
        stamps: dict[str, Any] = {}
        for name in self.names:
            files = (self.study.project_path(name), self.study.mask_path(name))
            stamps[name] = [file.stat().st_mtime_ns for file in files if file and file.exists()]
        image = self.study.image(self.names[0])
        are_pictures = not self.instances and image.ndim == 2 and image.channel_count in (1, 3)
        has_features = pretrained_path() is not None if are_pictures else None
        return replace(self, stamps={"cases": stamps, "pretrained": has_features})

    @property
    def lacks_features(self) -> bool:
        """Whether pretrained features would serve these cases, and have not been fetched."""
        return self.stamps is not None and self.stamps["pretrained"] is False

    def news(self) -> tuple[bool, bool]:
        """Whether the study's segmenter is out of date, and whether it must then begin again.

        It cannot forget one case, nor weigh pretrained features on cases that it knows.
        """
        with suppress(InputError, *DAMAGE):
            learnt = read_json(_learnt_path(self.study))
            has_lost = bool(learnt["cases"].keys() - set(self.names))
            has_gained = learnt["pretrained"] is False and not self.lacks_features
            return learnt != self.stamps, has_lost or has_gained
        return True, False

    def prepare(self, start: Segmenter | None, progress: Progress) -> SegmenterTraining:
        """It goes on from `start`, which has the study's numbers, unless its labels are others."""
        if start and (start.instances != self.instances or not all(start.labels)):
            start = None
        table = self.study.table
        return train.prepare_training(self, start, self.instances, table, progress=progress)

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


def _is_as_masked(study: Study, name: str, status: str) -> bool:
    """A case is also saved for a renamed label or a Ctrl+S, which leave its mask as it came."""
    mask = study.mask_path(name)
    if mask is None or mask.parent.name == _TEST_MASKS:
        return False
    if status != STARTED:
        return status == TO_REVIEW
    with suppress(InputError):
        masked = study.begin(name)
        study.add_mask(name, masked)
        return np.array_equal(masked.labels, study.document(name).labels)
    return False


def train_segmenter(cases: Study | Iterable[Any], **options: Any) -> Segmenter:
    """Train on a study's finished cases, or on (image, labels) pairs.

    `options` are as for `core.segmentation.segmenter.train.train_segmenter`. A study's masks that
    nobody has reviewed are used with a warning, unless `unreviewed` says whether to.
    """
    if not isinstance(cases, Study):
        return train.train_segmenter(cases, **options)
    unreviewed, instances = options.pop("unreviewed", None), options.pop("instances", None)
    finished = FinishedCases.of(cases, unreviewed is not False)
    if unreviewed is None and finished.unreviewed:
        count = counted(finished.unreviewed, "mask")
        warnings.warn(f"It learns from {count} that nobody has marked as done.", stacklevel=2)
    if instances is not None:
        finished = replace(finished, instances=instances, is_binary=False)
    if isinstance(start := options.get("start"), Segmenter):
        options["start"] = start.for_table(cases.table)
    options.setdefault("names", cases.table)
    return train.train_segmenter(finished, instances=finished.instances, **options)


def segmenter_path(study: Study) -> Path:
    return study.store / f"study{SUFFIX}"


def read_segmenter(study: Study) -> Segmenter | None:
    path = segmenter_path(study)
    return open_segmenter(path) if path.exists() else None


def keep_segmenter(cases: FinishedCases, segmenter: Segmenter) -> None:
    """The one that it replaces is kept beside it."""
    study = cases.study
    path = study.make_room(segmenter_path(study))
    with suppress(InputError):
        if earlier := read_segmenter(study):
            earlier.save(path.with_stem("earlier"))
    segmenter.save(path)
    write_json(_learnt_path(study), cases.stamps)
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


def _learnt_path(study: Study) -> Path:
    return study.store / "learnt.json"
