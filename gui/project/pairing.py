"""The dialog that shows which files make up each case, and changes that."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QHeaderView,
    QPushButton,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from core.errors import InputError
from core.formats.images.opening import IMAGE_SUFFIXES
from core.formats.labels import MASK_SUFFIXES
from core.sessions.study import Study
from gui.shell import dialogs
from gui.widgets.controls import flat_list, plain_label, plain_tip, row_of

_ADVICE = "A case that has saved work keeps it, whatever its mask."


class PairingDialog(QDialog):
    """Each change is stored at once. `study` is the study as it is paired now."""

    def __init__(self, parent: QWidget, study: Study, current: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Images and masks of the cases")
        self.study = study
        self.by_names = QCheckBox("Pair files by their names")
        tip = "Such as imagesTr with labelsTr, images with masks, or a suffix like _seg or _0001"
        self.by_names.setToolTip(plain_tip(tip))
        self.by_names.clicked.connect(
            lambda on: self._change(lambda _: self.study.with_pairing(on))
        )
        self.tree = flat_list("Image", "Other sequences", "Mask")
        self.tree.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.rule = plain_label("", wrap=True)
        self.message = plain_label(_ADVICE, wrap=True)
        slots: dict[str, Callable[[], object]] = {
            "Add a sequence…": self._add_sequence,
            "No sequences": lambda: self._change(lambda name: self.study.with_sequences(name, [])),
            "Choose the mask…": lambda: self._choose_mask(self.study.with_mask),
            "Choose it for all…": lambda: self._choose_mask(self.study.with_rule),
            "No mask": lambda: self._change(lambda name: self.study.with_mask(name, None)),
            "Close": self.accept,
        }
        self.buttons = {text: QPushButton(text, autoDefault=False) for text in slots}
        for text, button in self.buttons.items():
            button.clicked.connect(lambda *_, slot=slots[text]: slot())
        tip = "Point at this case's mask. Every other case gets the mask that is named likewise."
        self.buttons["Choose it for all…"].setToolTip(plain_tip(tip))
        *changes, close = self.buttons.values()
        layout = QVBoxLayout(self)
        for widget in (self.by_names, self.rule, self.tree, self.message):
            layout.addWidget(widget)
        layout.addWidget(row_of(*changes, None, close))
        close.setDefault(True)
        self.resize(820, 460)
        self._show(current)

    def _show(self, current: str) -> None:
        pairing, cases = self.study.settings.pairing, self.study.cases.values()
        count = f"Cases with a mask: {sum(bool(case.mask) for case in cases):,} of {len(cases):,}."
        self.rule.setText(f"{pairing.example or ''} {count}".strip())
        self.by_names.setChecked(pairing.by_names)
        self.message.setText(f"{self.study.paired.note} {_ADVICE}".strip())
        self.tree.clear()
        for name, case in self.study.cases.items():
            others = ", ".join(image.rpartition("/")[2] for image in case.images[1:])
            item = QTreeWidgetItem(self.tree, [name, others, case.mask or ""])
            item.setToolTip(1, plain_tip(others))
            if name == current or self.tree.currentItem() is None:
                self.tree.setCurrentItem(item)

    def _change(self, change: Callable[[str], Study]) -> None:
        name = self.study.names[self.tree.currentIndex().row()]
        try:
            self.study = change(name)
        except InputError as refusal:
            self.message.setText(str(refusal))
        else:
            self._show(name)

    def _choose_mask(self, pair: Callable[[str, Path], Study]) -> None:
        if path := dialogs.ask_open_path(self, "The case's mask", {"Masks": MASK_SUFFIXES}):
            self._change(lambda name: pair(name, path))

    def _add_sequence(self) -> None:
        def add(name: str) -> Study:
            assert path is not None
            others = map(self.study.image_path, self.study.cases[name].images[1:])
            return self.study.with_sequences(name, [*others, path])

        if path := dialogs.ask_open_path(self, "Another image", {"Images": IMAGE_SUFFIXES}):
            self._change(add)
