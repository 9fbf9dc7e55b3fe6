"""The Help menu."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QVBoxLayout

from gui.shell import dialogs
from gui.shell.actions import MENUS
from gui.shell.shell import Shell
from gui.widgets.controls import native_keys

_MOUSE = {
    "segment": {
        "Zoom": "Wheel (Ctrl+wheel in a volume)",
        "Pan": "Drag with the right or middle button",
        "Mark background": "Right-click",
        "Add a shape to the same object": "Shift+drag",
        "Change slice": "Wheel",
        "Move the crosshair": "Middle-click",
        "Pull a snake; pin it": "Drag it; let go with Shift",
    },
    "learn": {
        "See a point's row or object": "Click it",
        "Move a point": "Drag it",
        "Remove a point": "Right-click it",
        "Set the start of descent": "Click the loss surface",
    },
}
_ABOUT = (
    "ContourLab outlines objects with active contours, and steps through solvers as they work.\n\n"
    "It is software for research and teaching, not a medical device."
)


def install(window: Shell) -> None:
    window.add_action("Help", "Manual", lambda: _show_manual(window), shortcut="F1", section=5)
    window.add_action("Help", "Shortcuts", lambda: _show_shortcuts(window))
    window.add_action("Help", "About ContourLab", lambda: dialogs.ask(window, _ABOUT, ["Close"]))


def _show_manual(window: Shell) -> None:
    from gui.shell.manual import Manual

    Manual(window).show()


def _show_shortcuts(window: Shell) -> None:
    groups = {"Mouse": _MOUSE.get(window.front.key, {}), **{menu: {} for menu in MENUS}}
    for entry in sorted(window.menus.shown(), key=lambda entry: entry.section):
        keys = entry.action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        if keys:
            groups[entry.menu.split("/")[0]][entry.action.iconText()] = keys
    tree = QTreeWidget()
    tree.setHeaderLabels(["Command", "Shortcut"])
    for title, commands in groups.items():
        if commands:
            children = [
                QTreeWidgetItem([name, native_keys(keys)]) for name, keys in commands.items()
            ]
            QTreeWidgetItem(tree, [title]).addChildren(children)
    tree.expandAll()
    tree.resizeColumnToContents(0)
    dialog = QDialog(window)
    dialog.setWindowTitle(f"Shortcuts in {window.front.key.title()}")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    QVBoxLayout(dialog).addWidget(tree)
    dialog.resize(600, 620)
    dialog.show()
