"""The Gate panel: ranges of measurements select, classify or drop objects."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QSize, QTimer
from PySide6.QtWidgets import QFormLayout, QHBoxLayout, QLineEdit, QListWidget, QWidget

from core.document.document import Change
from core.errors import InputError, counted
from core.measurement.columns import EDGE
from core.measurement.gates import Gate, Range, by_object, on_layer
from gui.running.parameter_form import NumberBox
from gui.segment.canvas import Canvas
from gui.segment.objects.gate_plot import GatePlot
from gui.segment.objects.live_table import LiveTable
from gui.segment.objects.panel import reveal
from gui.segment.session import SegmentSession
from gui.shell.host import Host
from gui.widgets.controls import OneLine, check_box, narrow_combo, plain_label, row_of, text_button

if TYPE_CHECKING:
    import pandas as pd

TITLE = "Gate"
_COUNT = "count"
_UNPLOTTED = ("frame", "parent", "layer", "within", "time (s)")


class GatePanel(QWidget):
    def __init__(
        self, host: Host, session: SegmentSession, canvas: Canvas, live: LiveTable
    ) -> None:
        super().__init__()
        self._host, self._session, self._canvas, self._live = host, session, canvas, live
        self._objects: pd.DataFrame | None = None
        self.ranges: dict[str, Range] = {}  # by column
        self._plot: GatePlot | None = None
        self._selecting = QTimer(self, singleShot=True, interval=30)
        self._selecting.timeout.connect(self._select)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(6, 4, 6, 4)
        for side in (self._make_axes(), self._make_actions()):
            side.setFixedWidth(270)
            self._row.addWidget(side)
        look: dict[str, Any] = {"icon": "chart-histogram", "shortcut": "Ctrl+G", "section": 59}
        tip = "Select, classify or drop objects by their measurements"
        show = partial(host.show_panel, TITLE)
        self._action = host.add_action("Objects", TITLE, show, tip=tip, **look)
        host.add_page(TITLE, self, "Measurements")
        live.serve(self)
        self._session.document_changed.connect(self._note_document)
        live.changed.connect(self._show_table)
        self._session.labels_changed.connect(self._show_table)
        live.analysis_changed.connect(self._show_steps)
        self._session.selection_changed.connect(self._show_selection)

    @property
    def plot(self) -> GatePlot:
        """Made when it is first seen."""
        if self._plot is None:
            self._plot = GatePlot()
            self._plot.dragged.connect(self._set_range)
            self._plot.clicked.connect(lambda label: reveal(self._session, self._canvas, [label]))
            self._host.views[TITLE] = self._plot.widget
            self._row.insertWidget(1, self._plot.widget, 1)
        return self._plot

    @property
    def where(self) -> dict[str, Range]:
        return {title: self.ranges.get(title, (None, None)) for title in self._titles()}

    @property
    def _layer(self) -> int:
        """A gate is about the layer that is chosen under the Objects list."""
        return self._session.active_layer + 1

    def sizeHint(self) -> QSize:
        return QSize(900, 210)

    def showEvent(self, event: object) -> None:
        self._show_table()
        self._show_steps()

    def _make_axes(self) -> QWidget:
        self.axes = [narrow_combo(f"The measurement that runs {way}") for way in ("across", "up")]
        self.ends = [[NumberBox(-1e12, 1e12, automatic=True) for _ in "ab"] for _ in self.axes]
        self.log, self.tally = (
            check_box("Logarithmic", "Logarithmic axes, where values are positive"),
            OneLine(),
        )
        self.log.clicked.connect(self._draw)
        side = QWidget()
        form = QFormLayout(side)
        form.setContentsMargins(0, 0, 0, 0)
        for axis, (menu, ends) in enumerate(zip(self.axes, self.ends, strict=True)):
            menu.activated.connect(self._draw)
            menu.setMaxVisibleItems(24)
            for box in ends:
                box.setSpecialValueText("any")
                box.valueChanged.connect(lambda _, axis=axis: self._note_typed(axis))
            form.addRow("XY"[axis], menu)
            form.addRow("from", row_of(ends[0], plain_label("to"), ends[1]))
        form.addRow(self.log)
        form.addRow(self.tally)
        return side

    def _make_actions(self) -> QWidget:
        self.inside, self.outside = QLineEdit("positive"), QLineEdit("negative")
        self.outside.setPlaceholderText("no class")
        self.select = text_button("Select", "Select the objects in the range", self._select)
        self.classify = text_button("Classify", "Give the objects these classes", self._classify)
        self.drop = text_button("Drop", "Delete the objects in the range", self._drop)
        self.steps = QListWidget()
        self.steps.setToolTip("The gates so far. They are part of a recipe (Ctrl+B).")
        self.steps.setWordWrap(True)
        self.steps.itemClicked.connect(lambda: self._recall(self.steps.currentRow()))
        self.again = text_button(
            "Apply all", "Apply these gates to the objects here", self._apply_all
        )
        self.remove = text_button("Remove", "Take the chosen gate off the list", self._remove)
        side = QWidget()
        form = QFormLayout(side)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(row_of(plain_label("In"), self.inside, plain_label("Out"), self.outside))
        form.addRow(row_of(self.classify, self.select, self.drop, None))
        form.addRow(self.steps)
        form.addRow(row_of(self.again, self.remove, None))
        return side

    def _note_document(self) -> None:
        # A patient's scan has a few organs, and no crowd of objects to sort.
        is_offered = self._session.image.direction is None
        self._host.offer_panel(TITLE, is_offered)
        self._action.setVisible(is_offered)
        if not self._session.analysis.gates:
            self.ranges.clear()
            self.log.setChecked(False)

    def _titles(self) -> list[str]:
        known = () if self._objects is None else self._objects.columns
        return list(
            dict.fromkeys(menu.currentText() for menu in self.axes if menu.currentText() in known)
        )

    def _show_table(self) -> None:
        if not self.isVisible():
            return
        table = self._live.table
        objects = None if table is None or table.empty else by_object(table)
        if objects is not None:
            objects = objects[on_layer(objects, self._layer)].dropna(axis=1, how="all")
        self._objects = None if objects is None or objects.empty else objects
        titles = [] if self._objects is None else [t for t in self._objects if t not in _UNPLOTTED]
        if titles:
            means = [title for title in titles if title.startswith("mean ")]
            for menu, items in zip(self.axes, (titles, [_COUNT, *titles]), strict=True):
                chosen = menu.currentText() if menu.currentText() in items else None
                menu.clear()
                menu.addItems(items)
                menu.setCurrentText(chosen or (_COUNT if _COUNT in items else means[-1]))
        self._draw()

    def _draw(self) -> None:
        from core.measurement.splits import valley

        objects, infos = self._objects, self._session.document.objects
        labels = np.zeros(0, int) if objects is None else objects.index.to_numpy()
        columns = [] if objects is None else [(t, objects[t].to_numpy()) for t in self._titles()]
        for title, values in columns[:1]:
            if title not in self.ranges:
                self.ranges[title] = (
                    0.5 if title == EDGE else float(f"{valley(values):.5g}"),
                    None,
                )
        classed = map(infos.get, labels.tolist())
        colours = [info.colour if info and info.category else "" for info in classed]
        self.plot.show(labels, columns, colours, self.log.isChecked())
        self.plot.show_ranges(list(self.where.values()))
        for widget in (*self.axes, self.select, self.classify, self.drop):
            widget.setEnabled(bool(columns))
        self._show_ranges()
        self._show_selection()

    def _show_ranges(self) -> None:
        ranges = list(self.where.values())
        for axis, boxes in enumerate(self.ends):
            for end, box in enumerate(boxes):
                box.setEnabled(axis < len(ranges))
                box.set_number(ranges[axis][end] if axis < len(ranges) else None)
        if self._objects is None:
            layers = {info.layer + 1 for info in self._session.document.objects.values()}
            self.tally.setText("Measuring…" if self._layer in layers else "There is no object yet.")
        else:
            count, total = len(self._held()), len(self._objects)
            where = f" on layer {self._layer}" * (self._session.document.layer_count > 1)
            self.tally.setText(f"{count:,} of {total:,}{where} in range ({count / total:.1%})")

    def _show_selection(self) -> None:
        if self.isVisible():
            self.plot.show_selection(self._session.selected)

    def _show_steps(self) -> None:
        analysis = self._session.analysis
        self.steps.clear()
        self.steps.addItems(replace(analysis, ring=0, stains=False).steps)
        self.steps.setCurrentRow(self.steps.count() - 1)
        for button in (self.again, self.remove):
            button.setEnabled(bool(self.steps.count()))
        self._recall(len(analysis.gates) - 1)

    def _recall(self, row: int) -> None:
        """Show one of the gates so far in the plot."""
        gates = self._session.analysis.gates
        if row in range(len(gates)):
            is_plotted = self._objects is not None and self.where == gates[row].where
            self.ranges |= gates[row].where
            for menu, title in zip(self.axes, [*gates[row].where, _COUNT], strict=False):
                if menu.findText(title) < 0:
                    menu.addItem(title)
                menu.setCurrentText(title)
            if gates[row].name:
                self.inside.setText(gates[row].name)
                self.outside.setText(gates[row].otherwise)
            if not is_plotted:
                self._show_table()

    def _held(self) -> list[int]:
        objects, gate = self._objects, Gate(self.where, layer=self._layer)
        return [] if objects is None else objects.index[gate.holds(objects)].tolist()

    def _set_range(self, axis: int, ends: Range) -> None:
        self.ranges[self._titles()[axis]] = ends
        self._show_ranges()
        if not self._selecting.isActive():
            self._selecting.start()

    def _note_typed(self, axis: int) -> None:
        low, high = (box.number() for box in self.ends[axis])
        is_reversed = low is not None and high is not None and low > high
        self._set_range(axis, (high, low) if is_reversed else (low, high))
        self.plot.show_ranges(list(self.where.values()))

    def _select(self) -> None:
        self._session.select(self._held())

    def _classify(self) -> None:
        name, otherwise = (" ".join(line.text().split()) for line in (self.inside, self.outside))
        if name:
            self._add("Classify", Gate(self.where, name, otherwise))
        else:
            self._host.report(InputError("Type a class for the objects in the range."))

    def _drop(self) -> None:
        self._add("Drop", Gate(self.where))

    def _add(self, title: str, gate: Gate) -> None:
        gate = replace(gate, layer=self._layer)
        if any(low is not None and low == high for low, high in gate.where.values()):
            self._host.report(InputError("The range is empty. Drag its ends apart."))
            return
        analysis = self._session.analysis.with_gate(gate)
        self._live.apply(title, lambda _: analysis, not gate.name, self._report)

    def _apply_all(self) -> None:
        analysis = self._session.analysis
        self._live.apply("Apply gates", lambda _: analysis, True, self._report)

    def _remove(self) -> None:
        analysis, row = self._session.analysis, self.steps.currentRow()
        gates = analysis.gates[:row] + analysis.gates[row + 1 :]
        rest = replace(
            analysis, gates=gates, model=analysis.model if row < len(analysis.gates) else None
        )
        self._live.apply("Remove gate", lambda _: rest)

    def _report(self, change: Change) -> None:
        self._selecting.stop()
        self._session.select(())
        dropped = sum(info is None for info in change.objects_after.values())
        infos = self._session.document.objects.values()
        classes = Counter(info.category for info in infos if info.layer + 1 == self._layer)
        shares = [
            f"{n:,} {name} ({n / classes.total():.1%})" for name, n in classes.items() if name
        ]
        said = [f"Dropped {counted(dropped, 'object')}"] * bool(dropped or not shares)
        said += [", ".join(shares)] * bool(shares)
        if self._session.document.layer_count == 1:  # a recipe finds one layer
            said.append("Ctrl+B does the same to a whole folder")
        self._host.set_hint(f"{'. '.join(said)}.")
