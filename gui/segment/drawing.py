"""Lines and words that stay legible over any image. All positions are on the screen."""

import math

import numpy as np
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from core.imaging.image import Image
from gui.segment.view import SliceView
from gui.widgets import colours, theme

_HALO = QColor(16, 18, 22, 215)
_PIECE = 48  # Qt strokes many short lines far faster than one long one
_MAX_WIDE_POINTS = 6000
Align = Qt.AlignmentFlag


def draw_lines(
    painter: QPainter,
    lines: list[np.ndarray],
    colour: str | QColor,
    width: float = 2.0,
    dashed: bool = False,
    rim: bool = True,
) -> None:
    """Polylines of (x, y) points, with a dark halo unless there are very many."""
    lines = [_thinned(line) for line in lines if len(line) > 1]
    width *= theme.line_scale
    is_heavy = sum(map(len, lines)) > _MAX_WIDE_POINTS
    pen = QPen(QColor(colour), 0 if is_heavy else width)
    pen.setStyle(Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    pieces = []
    for line in lines:
        size = len(line) if is_heavy or dashed else _PIECE
        for start in range(0, len(line) - 1, size):
            piece = line[start : start + size + 1]
            pieces.append(create_qpolygonf(len(piece)))
            ndarray_from_qpolygonf(pieces[-1])[:] = piece
    halo = QPen(_HALO, width + 2.4 * (not is_heavy), c=Qt.PenCapStyle.FlatCap)
    if dashed:
        halo.setDashPattern([dash * width / halo.widthF() for dash in (4, 2)])
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    for stroke in [pen] if is_heavy or not rim else [halo, pen]:
        painter.setPen(stroke)
        for piece in pieces:
            painter.drawPolyline(piece)


def _thinned(line: np.ndarray) -> np.ndarray:
    """Without the points that fall on the same spot as the one before."""
    moved = np.diff(np.floor(line / 2), axis=0).any(axis=1)
    moved[-1] = True
    return line[np.concatenate([[True], moved])]


def draw_arrows(
    painter: QPainter, tails: np.ndarray, shafts: np.ndarray, colour: str, width: float
) -> None:
    lengths = np.hypot(*shafts.T)
    tails, shafts, lengths = (each[lengths > 2] for each in (tails, shafts, lengths))
    tips, back = tails + shafts, -shafts * np.minimum(0.4, 5 / lengths)[:, None]
    side = 0.55 * back[:, ::-1] * [1, -1]
    ends = np.vstack(
        [np.hstack([tips, end]) for end in (tails, tips + back + side, tips + back - side)]
    )
    lines = [QLineF(*row) for row in ends.tolist()]
    # Hairlines are many times quicker to draw.
    width *= theme.line_scale
    is_many = len(lines) > 1200
    painter.setPen(QPen(QColor(0, 0, 0, 150), 1 if is_many else width + 1.2))
    painter.translate(0.7 * is_many, 0.7 * is_many)
    painter.drawLines(lines)
    painter.translate(-0.7 * is_many, -0.7 * is_many)
    painter.setPen(QPen(QColor(colour), 1 if is_many else width))
    painter.drawLines(lines)


def draw_text(
    painter: QPainter, room: QRectF, where: Qt.AlignmentFlag, text: str, colour: str = "white"
) -> None:
    box = painter.boundingRect(room, where, text)
    plate = QPainterPath()
    plate.addRoundedRect(box.adjusted(-4, -1, 4, 1), 4, 4)
    painter.fillPath(plate, _HALO)
    painter.setPen(QColor(colour))
    painter.drawText(room, where, text)


def draw_bearings(painter: QPainter, view: SliceView, image: Image, is_active: bool) -> None:
    """The view's title, its anatomical letters and its scale bar."""
    room = QRectF(view.rect()).adjusted(7, 4, -7, -4)
    title = view.orientation.title
    if view.plane.axis is not None:
        # Slices count from 0, as coordinates do, and frames from 1, as in tables and ImageJ.
        first, last = int(image.frames), image.shape[view.plane.axis] - 1 + image.frames
        title += f" {view.plane.index + first} ({first}–{last})"
    if painter.fontMetrics().horizontalAdvance(title) > room.width() / 2 - 14:
        title = f"{title[:3]}. {view.plane.index + image.frames}"  # or it would cover the letter
    if title:
        draw_text(painter, room, Align.AlignLeft | Align.AlignTop, title)
    sides = [Align.AlignVCenter | side for side in (Align.AlignLeft, Align.AlignRight)]
    sides += [Align.AlignHCenter | side for side in (Align.AlignTop, Align.AlignBottom)]
    for letter, side in zip(view.orientation.letters, sides, strict=False):
        draw_text(painter, room, side, letter)
    if is_active:
        painter.setPen(QPen(QColor(colours.SKY), 2))
        painter.drawRect(view.rect())
    pixels_per_unit = view.scale_on_screen() / min(image.spacing or (1,))
    max_length = min(view.width() / 4, 130) / pixels_per_unit
    power = 10 ** math.floor(math.log10(max_length))
    length = max(power * digit for digit in (1, 2, 5) if power * digit <= max_length * 1.001)
    right, bottom = room.right(), room.bottom() - 3
    bar = np.array([[right - length * pixels_per_unit, bottom], [right, bottom]])
    draw_lines(painter, [bar], "white", 2.5)
    corner = Align.AlignRight | Align.AlignBottom
    draw_text(painter, room.adjusted(0, 0, -2, -8), corner, f"{length:g} {image.unit}")


def draw_crosshair(painter: QPainter, view: SliceView, point: tuple[int, ...]) -> None:
    x, y = (round(at) for at in view.to_screen(np.array(view.plane.project(point))))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setPen(QPen(QColor(86, 180, 233, 150), 0))
    gap = 7
    painter.drawLine(0, y, x - gap, y)
    painter.drawLine(x + gap, y, view.width(), y)
    painter.drawLine(x, 0, x, y - gap)
    painter.drawLine(x, y + gap, x, view.height())
