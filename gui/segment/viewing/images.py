"""Adding further images to a case, and flipping or blending between them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer

from core.document.document import Document
from core.errors import Progress
from core.formats.images.opening import add_images, open_image
from core.formats.inputs import new_document
from core.imaging.image import Image
from gui.segment.workbench import Workbench


class CaseImages:
    def __init__(self, workspace: Workbench) -> None:
        self._workspace, self._session, self._canvas = (
            workspace,
            workspace.session,
            workspace.canvas,
        )
        add, menu = workspace.add_action, "File/Add an image to this case"
        workspace.shell.ways_to_open["another image of this case"] = self.add
        self._series = add(menu, "Another series of this scan…", self._ask_series, section=10)
        self._remove = add(menu, "Remove the last one added", self._remove_last, section=11)
        tip = "Show the next channel or image alone"
        self._flip = add("View", "Next channel", self.flip, section=15, shortcut="O", tip=tip)
        tip = "Show the channels or images together"
        self._blend = add("View", "Blend", self.blend, section=15, shortcut="Shift+O", tip=tip)
        self._session.document_changed.connect(self._show_state)

    def add(self, path: Path) -> None:
        document = self._session.document

        def arrive(other: Document) -> None:
            def work(snapshot: Document, progress: Progress) -> Image:
                return add_images(snapshot.image, [other.image], progress)

            def done(image: Image) -> None:
                document.inputs = document.inputs | other.inputs
                # A new image is looked at before it is trusted with the contour.
                driving = self._session.channels or tuple(range(document.image.channel_count))
                self._session.change(channels=driving)
                self._session.set_image("Add image", image)
                self._canvas.choose_channel(image.channel_count - 1)
                self._workspace.show_panel("Image")
                self._workspace.set_hint(
                    f"Added {path.name}. O flips between the images, and Shift+O blends them. "
                    "Tick Segment for those that are to drive the contour."
                )

            if self._session.document is document:
                self._session.finish()
                self._workspace.jobs.on_document("Resampling", self._session, work, done)

        def load(progress: Progress, **choices: Any) -> Document:
            return new_document(open_image(path, **choices, progress=progress))

        self._workspace.files.read(path, arrive, load)

    def flip(self) -> None:
        """If the contour followed what was shown, it goes on doing so."""
        session, display = self._session, self._canvas.display
        is_alone = len(display.shown) == 1
        channel = (display.shown[0] + 1) % session.image.channel_count if is_alone else 0
        if session.channels == display.shown and is_alone:
            session.set_options(channels=(channel,))
        self._canvas.set_display(replace(display, shown=(channel,), by_hand=True))
        names = session.image.channel_names
        driving = ", ".join(names[n] for n in session.channels or ()) or "all channels"
        self._workspace.set_hint(f"Showing {names[channel]}. The contour follows {driving}.")

    def blend(self) -> None:
        shown = tuple(range(self._session.image.channel_count))
        self._canvas.set_display(replace(self._canvas.display, shown=shown, by_hand=True))

    def _show_state(self) -> None:
        image = self._session.image
        self._series.setEnabled(image.source.path is not None and image.source.series is not None)
        self._remove.setEnabled(bool(image.source.companions))
        for action in (self._flip, self._blend):
            action.setEnabled(image.channel_count > 1)
        if (
            image.source.guessed_axes
            and image.channels
            and not image.rgb
            and not image.source.companions
        ):
            hint = f"Read as {image.source.guessed_axes}. If not, see File > Series, time and axes."
            # After the hint that each new image brings.
            QTimer.singleShot(0, self._workspace, lambda: self._workspace.set_hint(hint))

    def _ask_series(self) -> None:
        if source := self._session.image.source.path:
            self.add(source)

    def _remove_last(self) -> None:
        def work(snapshot: Document, progress: Progress) -> Image:
            from core.imaging.stacking import without_last_image

            return without_last_image(snapshot.image)

        def done(image: Image) -> None:
            self._session.set_image("Remove image", image)

        self._workspace.jobs.on_document("Removing the image", self._session, work, done)
