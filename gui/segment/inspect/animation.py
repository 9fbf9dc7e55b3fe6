"""Exporting a run as an animated GIF of the active view."""

from typing import Any

import numpy as np
from PySide6.QtGui import QImage

from core.solving.trail import looks_at
from gui.segment.contour_layer import screen_lines
from gui.segment.workbench import Workbench
from gui.shell import exports
from gui.widgets import theme

_MAX_FRAMES = 60


class AnimationExport:
    def __init__(self, workspace: Workbench) -> None:
        self._workspace = workspace
        action = workspace.add_action(
            exports.MENU, "Run as an animated GIF…", self._ask, section=45
        )
        action.setEnabled(False)
        workspace.player.frame_changed.connect(lambda frame: action.setEnabled(frame is not None))

    def _ask(self) -> None:
        workspace, session = self._workspace, self._workspace.session
        view = next(
            view
            for view in (workspace.canvas.active, *workspace.canvas.views)
            if view.plane.axis == session.run_plane.axis or session.run_plane.axis is None
        )
        if session.run_plane.axis is not None:
            workspace.canvas.step_slice(view, session.run_plane.index - view.plane.index)
        plane = session.solver_plane(view.plane)
        path = exports.ask_path(workspace, "Export the run", {"GIF": [".gif"]}, "run")
        if path is None:
            return

        def collect(run: Any) -> list[Any]:
            steps = np.unique(np.linspace(0, run.reached, _MAX_FRAMES).astype(int)).tolist()
            return looks_at(run, steps, lambda _: (run.step, run.solver.outlines(run.state, plane)))

        def write(seen: list[Any]) -> None:
            from core.formats.animation import save_animation

            layers = workspace.canvas.layers
            kept, layers[:] = layers[:], layers[:1]
            shot = view.grab().toImage().scaled(view.size())
            layers[:] = kept
            shot = shot.convertToFormat(QImage.Format.Format_RGBX8888)
            pixels = np.array(shot.constBits()).reshape(shot.height(), shot.width(), 4)[..., :3]
            frames = [(step, screen_lines(outlines, view)) for step, outlines in seen]
            exports.write(
                workspace, path, lambda p: save_animation(path, pixels, frames, theme.CONTOUR, p)
            )

        workspace.player.ask(collect, write)
