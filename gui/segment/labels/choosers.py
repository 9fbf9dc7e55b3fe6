"""The menus that say which label and which layer new outlines go to."""

from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QComboBox

from gui.segment.session import SegmentSession
from gui.widgets.controls import narrow_combo

_LAYER_TIP = (
    "The layer that new objects go to. Objects of one layer share out the pixels, and those of "
    "different layers may overlap."
)


def label_chooser(session: SegmentSession) -> QComboBox:
    menu = narrow_combo("The label that outlines and the brush go to (keys 0 to 9)")
    menu.setFixedWidth(190)

    def show() -> None:
        menu.clear()
        menu.addItem("0  Unnamed objects", 0)
        for number, label in session.document.table.labels.items():
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(label.colour))
            menu.addItem(QIcon(swatch), f"{number}  {label.name}", number)
        menu.setCurrentIndex(menu.findData(session.active_label))

    menu.activated.connect(lambda: session.choose_label(menu.currentData()))
    session.labels_changed.connect(show)
    return menu


def layer_chooser(session: SegmentSession) -> QComboBox:
    menu = narrow_combo(_LAYER_TIP)

    def show() -> None:
        count = max(session.document.layer_count, session.active_layer)
        menu.clear()
        for layer in range(count + 1):
            menu.addItem(f"Layer {layer + 1}" if layer < count else "New layer", layer)
        menu.setCurrentIndex(session.active_layer)

    menu.activated.connect(lambda: session.choose_layer(menu.currentData()))
    for signal in (session.labels_changed, session.edited):
        signal.connect(show)
    return menu
