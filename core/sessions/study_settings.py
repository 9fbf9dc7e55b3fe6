"""What holds for every case of a study, as kept in its study.json."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from core.document.label_table import LabelTable
from core.errors import DAMAGE, InputError, check_format
from core.formats.files import make_folder, read_json, write_json
from core.formats.images.opening import list_series
from core.formats.inputs import is_among
from core.imaging.image import Image
from core.sessions.study_pairing import Pairing

_FILE, _VERSION = "study.json", 2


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

    @staticmethod
    def read(store: Path) -> "StudySettings":
        path = store / _FILE
        if not path.is_file():
            return StudySettings()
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
            )
        except DAMAGE:
            raise InputError(f"The pixel size or the pairing in {path} is damaged.") from None

    def write(self, store: Path) -> None:
        make_folder(store)
        table = None if self.table is None else self.table.to_json()
        content = {**vars(self), "table": table, **self.pairing.to_json()}
        content["seen"] = [{**vars(each), "table": each.table.to_json()} for each in self.seen]
        write_json(store / _FILE, {"format": "contourlab-study", "version": _VERSION, **content})

    def axes_for(self, path: Path) -> str | None:
        if not self.axes or path.is_dir():
            return None
        found = list_series(path)[0]
        is_open = found.axes_guessed or self.axes in found.other_axes
        return self.axes if is_open and len(found.axes) == len(self.axes) else None

    def sized(self, image: Image) -> Image:
        if not self.spacing or len(self.spacing) != image.ndim:
            return image
        if image.file_grid.depth_assumed:
            return image.with_depth(self.spacing[0], self.unit)
        return image if image.calibrated else image.with_spacing(self.spacing, self.unit)
