"""The OpenGL items of the 3D view."""

from typing import Any

import numpy as np
from pyqtgraph import Vector
from pyqtgraph.opengl import GLLinePlotItem, GLMeshItem, GLTextItem, MeshData, shaders

from core.document.mesh_scene import MeshScene, frame_of
from core.imaging.image import Image

_LETTERS = {
    "L": (1, 0, 0),
    "R": (-1, 0, 0),
    "P": (0, 1, 0),
    "A": (0, -1, 0),
    "S": (0, 0, 1),
    "I": (0, 0, -1),
}
_FIELD_OF_VIEW = 30

# A lamp beside the camera. pyqtgraph's own shines from behind, and leaves the near side dark.
_LAMP = """
    #ifdef GL_ES
    precision mediump float;
    #endif
    varying vec4 v_color;
    varying vec3 v_normal;
    void main() {
        float light = max(dot(normalize(v_normal), normalize(vec3(-0.35, 0.45, 1.0))), 0.0);
        gl_FragColor = vec4(v_color.rgb * (0.28 + 0.72 * light) + 0.2 * pow(light, 30.0), 1.0);
    }
"""


class _Mesh(MeshData):
    """Comes with its normals, which pyqtgraph would work out one vertex at a time."""

    def __init__(self, scenery: MeshScene) -> None:
        super().__init__(scenery.vertices, scenery.faces, vertexColors=scenery.colours)
        self._given_normals = scenery.normals

    def vertexNormals(self, indexed: None = None) -> np.ndarray:
        return self._given_normals


class Stage:
    def __init__(self, view: Any) -> None:
        self.view = view
        view.opts["fov"] = _FIELD_OF_VIEW
        placing = shaders.getShaderProgram("shaded").shaders[0]
        lit = shaders.ShaderProgram("lamp", [placing, shaders.FragmentShader(_LAMP)])
        self.mesh = GLMeshItem(shader=lit)
        self._box = GLLinePlotItem(mode="lines", color=(0.4, 0.4, 0.43, 1), glOptions="opaque")
        self._letters = {letter: GLTextItem(text=letter, color="#8a909a") for letter in _LETTERS}
        for item in (self.mesh, self._box, *self._letters.values()):
            view.addItem(item)

    def show(self, scenery: MeshScene, image: Image) -> None:
        self.mesh.setMeshData(meshdata=_Mesh(scenery))
        self._box.setData(pos=frame_of(image))
        for letter, item in self._letters.items():
            item.setData(pos=np.array(_LETTERS[letter]) * scenery.radius + scenery.centre)
            item.setVisible(image.direction is not None)

    def frame(self, scenery: MeshScene, turn: bool = True) -> None:
        """With `turn`: from the patient's front, a little from above and from their left."""
        reach = 1.2 * scenery.radius * max(self.view.width() / max(self.view.height(), 1), 1)
        distance = reach / np.tan(np.radians(_FIELD_OF_VIEW / 2))
        self.view.setCameraPosition(Vector(*scenery.centre), distance, *(20, -65) * turn)

    def sight(self, places: np.ndarray) -> np.ndarray:
        """In the scene: the camera, and then a point behind each (x, y) on the screen."""
        view, distance = self.view, self.view.opts["distance"]
        pixel = 2 * distance * np.tan(np.radians(view.opts["fov"] / 2)) / view.width()
        offsets = (places - (view.width() / 2, view.height() / 2)) * (pixel, -pixel)
        seen = np.array([(0, 0, 0, 1), *((x, y, -distance, 1) for x, y in offsets)])
        return (seen @ np.reshape(view.viewMatrix().inverted()[0].data(), (4, 4)))[:, :3]
