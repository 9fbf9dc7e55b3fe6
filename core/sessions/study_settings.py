"""What holds for every case of a study, as kept in its study.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from core.document.label_table import LabelTable
from core.errors import DAMAGE, InputError, check_format
from core.formats.files import read_json, write_json
from core.formats.images.opening import list_series
from core.formats.inputs import is_among
from core.formats.native.project import Stamp, stamp_of
from core.imaging.image import Image
from core.measurement.analysis import Analysis
from core.sessions.study_masks import NUMBERS
from core.sessions.study_pairing import Pairing

FILE, _VERSION = "study.json", 2

Size = tuple[tuple[float, ...], str]  # a spacing and its unit


@dataclass(frozen=True)
class SeenMasks:
    """Mask files, and the table that lay beside them when the study first saw them."""

    table: LabelTable
    fingerprints: Mapping[str, str]  # by file

    def holds(self, folder: Path, file: str) -> bool:
        return file in self.fingerprints and is_among(folder / file, [self.fingerprints[file]])


@dataclass(frozen=True)
class StudySettings:
    table: LabelTable | None = None  # None until the user has changed it
    spacing: tuple[float, ...] | None = None  # set by hand, for the files that state none
    unit: str = ""
    pairing: Pairing = field(default_factory=Pairing)
    axes: str = ""  # as the user named them, for the files that leave theirs open
    resample: bool = False  # masks on another grid are laid on their images' without a question
    seen: tuple[SeenMasks, ...] = ()  # the oldest first
    numbers: str = ""  # what those of the masks stand for, once that is settled
    analysis: Analysis | None = None  # None while each case has its own gates
    corrections: tuple[tuple[Size, Size], ...] = ()  # sizes that were set by mistake, and the right

    def __post_init__(self) -> None:
        if self.numbers not in ("", *NUMBERS):
            raise InputError(
                f"Say what the masks' numbers stand for, with one of: {', '.join(NUMBERS)}."
            )

    @staticmethod
    def read(store: Path) -> "StudySettings":
        stamp = stamp_of(store / FILE)
        return StudySettings._read(store / FILE, stamp) if stamp else StudySettings()

    @staticmethod
    @lru_cache(8)  # it may list every mask, and is asked for with each case
    def _read(path: Path, stamp: Stamp) -> "StudySettings":
        stored = read_json(path)
        check_format(stored, "study", _VERSION, str(path))
        table = None if stored.get("table") is None else LabelTable.from_json(stored["table"])
        try:
            return StudySettings(
                table,
                tuple(map(float, stored.get("spacing") or ())) or None,
                str(stored.get("unit", "")),
                Pairing.from_json(stored),
                str(stored.get("axes", "")),
                bool(stored.get("resample", False)),
                tuple(
                    SeenMasks(
                        LabelTable.from_json(each["table"]),
                        {file: str(known) for file, known in each["fingerprints"].items()},
                    )
                    for each in stored.get("seen", ())
                ),
                str(stored.get("numbers", "")),
                None if stored.get("analysis") is None else Analysis.from_json(stored["analysis"]),
                tuple(
                    (_size(*wrong), _size(*right)) for wrong, right in stored.get("corrections", ())
                ),
            )
        except DAMAGE:
            raise InputError(f"The settings in {path} are damaged.") from None

    def write(self, path: Path) -> None:
        table = None if self.table is None else self.table.to_json()
        content = {**vars(self), "table": table, **self.pairing.to_json()}
        content["seen"] = [{**vars(each), "table": each.table.to_json()} for each in self.seen]
        content["analysis"] = self.analysis and self.analysis.to_json()
        write_json(path, {"format": "contourlab-study", "version": _VERSION, **content})
        self._read.cache_clear()  # a coarse clock can give two states one stamp

    def axes_for(self, path: Path) -> str | None:
        if not self.axes or path.is_dir():
            return None
        found = list_series(path)[0]
        is_open = found.axes_guessed or self.axes in found.other_axes
        return self.axes if is_open and len(found.axes) == len(self.axes) else None

    def correcting(self, wrong: Size, right: Size) -> tuple[tuple[Size, Size], ...]:
        """`corrections`, with one more."""
        known = {old: right if new == wrong else new for old, new in self.corrections}
        return tuple(pair for pair in (known | {wrong: right}).items() if pair[0] != right)

    def corrected(self, spacing: Sequence[float] | None, unit: str) -> Size:
        size = tuple(spacing or ()), unit
        return dict(self.corrections).get(size, size)

    def sized(self, image: Image) -> Image:
        """With the study's pixel size, if it has none of its own or one that was set by mistake."""
        if image.file_grid.sized_by_hand and image.spacing:
            return image.with_spacing(*self.corrected(image.spacing, image.unit))
        if not self.spacing or len(self.spacing) != image.ndim:
            return image
        if image.file_grid.depth_assumed:
            return image.with_depth(self.spacing[0], self.unit)
        return image if image.calibrated else image.with_slide_spacing(self.spacing, self.unit)


def _size(spacing: Sequence[float], unit: str) -> Size:
    return tuple(map(float, spacing)), str(unit)
