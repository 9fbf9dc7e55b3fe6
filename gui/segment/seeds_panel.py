"""The list of seeds."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QAction, QColor, QIcon, QPixmap
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from gui.segment.seed_layer import SeedLayer
from gui.widgets.controls import action_button, plain_tip, row_of


class SeedsPanel(QWidget):
    def __init__(self, layer: SeedLayer, actions: list[QAction]) -> None:
        super().__init__()
        self._layer, self._session = layer, layer.session
        session = self._session
        self.list = QListWidget()
        self.list.setMinimumHeight(48)
        self.list.currentRowChanged.connect(
            lambda row: layer.select(session.seeds[row] if row >= 0 else None)
        )
        self.auto_start = QCheckBox("Run as soon as I draw")
        self.auto_start.setToolTip(plain_tip("Turn this off to step through a run from its start."))
        self.auto_start.clicked.connect(lambda on: session.set_options(auto_start=on))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.setSpacing(4)
        layout.addWidget(self.list, 1)
        layout.addWidget(row_of(*map(action_button, actions), None))
        layer.changed.connect(self._show_seeds)
        session.options_changed.connect(self._show_options)

    def _show_seeds(self) -> None:
        seeds, layer = self._session.seeds, self._layer
        names = self._session.document.table.names
        with QSignalBlocker(self.list):
            self.list.clear()
            for seed in seeds:
                swatch = QPixmap(10, 10)
                swatch.fill(QColor(layer.colour_of(seed.label)))
                role = names.get(seed.label) or (
                    f"object {seed.label}" if seed.label else "background"
                )
                QListWidgetItem(QIcon(swatch), f"{seed.kind.title()}, {role}", self.list)
            self.list.setCurrentRow(seeds.index(layer.selected) if layer.selected in seeds else -1)

    def _show_options(self) -> None:
        self.auto_start.setChecked(self._session.auto_start)
