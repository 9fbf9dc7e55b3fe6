"""A map as a surface that can be turned, with the contour on it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from gui.segment.inspect.map_styles import TITLES, colour_table
from gui.widgets.colours import colour
from gui.widgets.controls import OneLine
from gui.widgets.opengl import SpaceView

if TYPE_CHECKING:
    from core.contours.field_plots import HeightField


class SurfaceView(SpaceView):
    def __init__(self) -> None:
        super().__init__()
        self.items: list[Any] = []
        self.caption = OneLine()
        self.layout().addWidget(self.caption)  # type: ignore[union-attr]
        if self.view is None:
            return
        from pyqtgraph import opengl

        self.view.setCameraPosition(distance=3.0, elevation=48, azimuth=-70)
        self.view.setMinimumSize(120, 120)
        self.layout().setStretch(0, 1)  # type: ignore[union-attr]
        self.items = [
            opengl.GLMeshItem(computeNormals=False),
            opengl.GLLinePlotItem(color=colour("contour"), width=4, mode="lines"),
            opengl.GLMeshItem(computeNormals=False, color=(1, 1, 1, 0.25)),
        ]
        for item, look in zip(self.items, ("opaque", "opaque", "translucent"), strict=True):
            item.setGLOptions(look)
            item.hide()
            self.view.addItem(item)

    def show_relief(self, relief: "HeightField | None", name: str) -> None:
        height = "φ, cut by the plane φ = 0" if name == "phi" else TITLES.get(name, "")
        self.caption.setText(f"Height: {height}")
        self.setToolTip("Drag to turn, wheel to zoom.")
        for item in self.items:
            item.setVisible(relief is not None)
        if relief is None or not self.items:
            return
        surface, contour, zero_plane = self.items
        colours = np.ones((len(relief.vertices), 4), np.float32)
        colours[:, :3] = colour_table(name)[relief.shades] / 255 * relief.light[:, None]
        surface.setMeshData(vertexes=relief.vertices, faces=relief.faces, vertexColors=colours)
        segments = [line.repeat(2, axis=0)[1:-1] for line in relief.contours]
        contour.setVisible(bool(segments))
        if segments:
            contour.setData(pos=np.vstack(segments))
        corners = relief.vertices[0] * [[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]
        zero_plane.setMeshData(vertexes=corners, faces=np.array([[0, 1, 2], [1, 3, 2]]))
        zero_plane.setVisible(name == "phi")
