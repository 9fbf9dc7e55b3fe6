"""The commands that choose a label, change the table, and read and write it."""

from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu

from core.document.label_table import LabelTable
from core.document.relabelling import table_of_objects
from core.formats.label_tables import open_label_table, save_label_table
from gui.segment.host import ToolHost
from gui.segment.labels.choosers import label_chooser
from gui.shell import dialogs, exports

_MENU = "Objects/Labels"
_WRITABLE = {"ITK-SNAP label file": [".txt", ".label"], "nnU-Net dataset.json": [".json"]}
_READABLE = {"Label tables": [".txt", ".label", ".json", ".seg.nrrd"]}


class LabelCommands(QObject):
    added = Signal(int)  # a label that waits for its name

    def __init__(self, workspace: ToolHost) -> None:
        super().__init__(workspace.window())
        self._workspace, self._session = workspace, workspace.session
        add = partial(workspace.add_action, _MENU, section=5)
        tip = "Add a label: a number, name and colour that are the same in every case"
        self.new = add("New label", self._add, icon="plus", tip=tip)
        tip = "Remove the active label from the table. Its objects stay, under their name"
        self.remove = add("Remove label", self._remove, icon="minus", tip=tip)
        tip = "Give the selected objects the active label, or if they have it, choose another"
        look: dict[str, Any] = {"icon": "tag-arrow-down-outline", "shortcut": "Shift+L", "tip": tip}
        self.assign = add("Label the selection", self._assign, **look)
        tip = "Make a label of each object, with its number, name and colour"
        self.derive = add("Labels from the objects", self._derive, icon="playlist-plus", tip=tip)
        add = partial(add, section=6)
        tip = "Open a label table: ITK-SNAP's label file, dataset.json or a .seg.nrrd"
        workspace.add_action("Objects", "Open label table…", self._ask_open, tip=tip, section=5)
        self.save = add("Save label table…", self._ask_save, icon="content-save-outline")
        add = partial(add, section=7)
        add("Unnamed objects", partial(self._choose, 0), shortcut="0")
        for number in range(1, 10):
            add(f"Label {number}", partial(self._choose, number), shortcut=str(number))
        self.chooser = label_chooser(self._session)
        self._in_toolbar = workspace.add_options(self.chooser)
        for signal in ("labels_changed", "selection_changed", "edited"):
            getattr(self._session, signal).connect(self._enable)
        self._session.label_chosen.connect(self._note_choice)

    def _choose(self, number: int) -> None:
        if number and number not in self._session.document.table.labels:
            self._workspace.set_hint(
                f"There is no label {number} yet. Add it with + under Objects."
            )
            self._workspace.show_panel("Objects")
        else:
            self._session.choose_label(number)

    def _note_choice(self) -> None:
        session = self._session
        name = session.document.table.names.get(session.active_label, "new, unnamed objects")
        self._workspace.set_hint(f"Outlines and the brush go to {name}.")

    def _add(self) -> None:
        earlier = self._session.document.table
        table = earlier.with_new()
        (number,) = table.labels.keys() - earlier.labels.keys()

        def name_it() -> None:
            self._session.choose_label(number)
            self.added.emit(number)

        self._session.set_table(table, name_it)

    def _remove(self) -> None:
        self._session.set_table(self._session.document.table.without(self._session.active_label))

    def _assign(self) -> None:
        session, active = self._session, self._session.active_label
        if active and session.selected != {active}:
            self._give(active)
            return
        menu = QMenu(self._workspace.window())
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for number, name in session.document.table.names.items():
            if number != active:
                menu.addAction(f"&{number}  {name.replace('&', '&&')}", partial(self._give, number))
        menu.popup(QCursor.pos())

    def _give(self, number: int) -> None:
        session = self._session
        assigned = dict.fromkeys(session.document.editable(session.selected), number)
        session.set_table(session.document.table, lambda: session.select([number]), assigned)

    def _derive(self) -> None:
        document = self._session.document
        table = table_of_objects(document)
        own = table.labels.keys() - document.table.labels.keys()
        self._session.set_table(table, assigned={n: n for n in own & document.objects.keys()})

    def _ask_open(self) -> None:
        def arrive(table: LabelTable) -> None:
            session = self._session
            first = partial(session.choose_label, next(iter(table.labels)))
            session.set_table(session.document.table.superseded_by(table), first)
            self._workspace.show_panel("Objects")

        if path := dialogs.ask_open_path(self._workspace.window(), "Open a label table", _READABLE):
            self._workspace.jobs.start(
                f"Opening {path.name}", lambda _: open_label_table(path), arrive
            )

    def _ask_save(self) -> None:
        workspace, table = self._workspace, self._session.document.table
        if path := exports.ask_path(workspace, "Save the label table", _WRITABLE, "label_table"):
            exports.write(workspace, path, lambda _: save_label_table(path, table))

    def _enable(self) -> None:
        session, document = self._session, self._session.document
        self.remove.setEnabled(bool(session.active_label))
        self.assign.setEnabled(any(document.table.labels.keys() - {n} for n in session.selected))
        unlisted = len(document.objects.keys() - document.table.labels.keys())
        self.derive.setEnabled(0 < unlisted <= 500)
        self._in_toolbar.setVisible(bool(document.table.labels))
        self.save.setEnabled(bool(document.table.labels))
