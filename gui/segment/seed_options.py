"""The options that the seed tools share."""

from PySide6.QtWidgets import QWidget

from gui.running.parameter_form import NumberBox
from gui.segment.session import SegmentSession
from gui.widgets.controls import check_box, plain_label, plain_tip, row_of


class SeedOptions:
    def __init__(self, session: SegmentSession, owner: QWidget) -> None:
        self._session = session
        self.radius = NumberBox(0.5, 500, automatic=True)
        self.radius.set_number(None)
        self.radius.setSuffix(" px")
        self.radius.setToolTip(plain_tip("The radius of the next click or stroke."))
        self.slice_only = check_box(
            "One slice", "Outline only the slice that the seed is drawn in."
        )
        self.slice_only.clicked.connect(lambda on: session.set_options(slice_only=on))
        self.radius_row = row_of(plain_label("Radius"), self.radius)
        self.slice_row = row_of(self.slice_only)
        for row in (self.radius_row, self.slice_row):
            row.setParent(owner)
            row.hide()
        session.options_changed.connect(self._show)
        session.method_changed.connect(self._show)

    def _show(self) -> None:
        session = self._session
        self.slice_only.setVisible(session.image.ndim == 3)
        self.slice_only.setChecked(session.works_in_a_slice)
        self.slice_only.setEnabled(
            session.solver_class is None or 3 in session.solver_class.dimensions
        )
