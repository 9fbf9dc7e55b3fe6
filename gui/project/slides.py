"""Making cases of a slide's regions, or of each series in a microscope's file."""

import os
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt

from core.errors import InputError, Progress
from core.formats.images.opening import ImageSeries, list_series
from core.formats.images.reading import refusing
from core.formats.images.regions import (
    SlideRegion,
    folder_for,
    last_number,
    read_region,
    regions_in,
    save_regions,
)
from core.formats.images.signatures import REGION_SUFFIX
from core.imaging.image import Image
from core.sessions.study_store import StudyStore
from gui.project.cases import Cases
from gui.project.slide_dialog import SlideDialog
from gui.shell import dialogs
from gui.shell.shell import Shell

Slide = tuple[SlideRegion, ImageSeries, Image, dict[str, SlideRegion]]


class Slides:
    def __init__(self, window: Shell, cases: Cases) -> None:
        self._window, self._cases, segment = window, cases, window.segment
        self.dialog: SlideDialog | None = None
        segment.files.mark_regions, segment.files.part_series = self.show, self.part_series
        tip = "See the whole slide, and drag the regions that are to be cases"
        self._action = segment.add_action(
            "File", "Regions of the slide…", self._show_present, section=10, tip=tip
        )
        segment.session.document_changed.connect(self._enable)
        self._enable()

    def show(self, path: Path, series: int | None) -> None:
        """`path` is a slide, or one of its regions."""
        is_region, path = path.suffix.lower() == REGION_SUFFIX, path.absolute()
        folder = path.parent if is_region else folder_for(path)

        def read(progress: Progress) -> Slide:
            whole = read_region(path) if is_region else SlideRegion(path, series or 0)
            chosen = list_series(whole.slide)[whole.series]
            with refusing(whole.slide):
                if chosen.overview is None:
                    raise InputError("it is not a slide, so a region of it cannot be read alone.")
                return whole, chosen, chosen.overview(None, progress), regions_in(folder)

        def arrive(slide: Slide) -> None:
            whole, chosen, overview, regions = slide
            window, kept = self._window, self._cases.store_of(folder)
            window.save_unasked()  # so that the open case's work counts too
            with_work = [name for name in regions if kept.is_saved(_case(kept, folder, name))]
            facts = (whole, regions, last_number(folder), with_work)
            dialog = SlideDialog(window, window.jobs, chosen, overview, *facts)
            earlier, self.dialog = dict(dialog.regions), dialog

            def accept() -> None:
                names = (
                    n for n in earlier | dialog.regions if earlier.get(n) != dialog.regions.get(n)
                )
                changes = {name: dialog.regions.get(name) for name in names}
                self._open(whole.slide, folder, changes, dialog.chosen)

            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.accepted.connect(accept)
            dialog.open()

        self._window.jobs.latest(self, f"Opening {path.name}", read, arrive)

    def part_series(self, path: Path, count: int) -> None:
        path = path.absolute()
        every = {f"series {index}": SlideRegion(path, index) for index in range(count)}
        self._open(path, folder_for(path), every, "")

    def _open(
        self, slide: Path, folder: Path, changes: Mapping[str, SlideRegion | None], first: str
    ) -> None:
        if not os.access(folder if folder.is_dir() else folder.parent, os.W_OK):
            title = f"The folder of {slide.name} is write-protected. Keep its regions in"
            if parent := dialogs.ask_folder(self._window, title):
                self._open(slide, folder_for(slide, parent), changes, first)
            return
        try:
            save_regions(folder, changes)
            kept = self._cases.store_of(folder)
            for name, region in changes.items():
                if region is None and kept.is_saved(case := _case(kept, folder, name)):
                    kept.set_aside(case)
        except InputError as refusal:
            self._window.report(refusal)
            return
        first = first or next((name for name, region in changes.items() if region), "")
        self._cases.open_regions(folder, folder / (first + REGION_SUFFIX) if first else folder)

    def _show_present(self) -> None:
        source = self._window.segment.session.image.source
        if source.path is not None:
            self.show(source.path, source.series)

    def _enable(self) -> None:
        source = self._window.segment.session.image.source
        self._action.setEnabled(source.path is not None and source.has_regions)


def _case(kept: StudyStore, folder: Path, region: str) -> str:
    return (folder.relative_to(kept.path) / (region + REGION_SUFFIX)).as_posix()
