"""Qt's SVG, in the plain terms that slide and drawing programs read alike."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from PySide6.QtCore import QBuffer, QPointF, QRect, QSize
from PySide6.QtGui import QPainter, QTransform
from PySide6.QtSvg import QSvgGenerator

_SVG = "http://www.w3.org/2000/svg"
_PAIR = re.compile(r"([-+.\de]+),([-+.\de]+)")


class Layer(NamedTuple):
    box: QRect  # nothing shows outside it
    paint: Callable[[QPainter], None]
    clips: bool  # Qt misplaces the clips that a widget sets, but not those of a scene


def svg_of(size: QSize, layers: Sequence[Layer]) -> bytes:
    ElementTree.register_namespace("", _SVG)
    ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")
    width, height = str(size.width()), str(size.height())
    root = ElementTree.Element(
        _tag("svg"), version="1.1", width=width, height=height, viewBox=f"0 0 {width} {height}"
    )
    definitions = ElementTree.SubElement(root, _tag("defs"))
    for at, layer in enumerate(layers):
        clip = ElementTree.SubElement(definitions, _tag("clipPath"), id=f"layer{at}")
        place = {side: str(getattr(layer.box, side)()) for side in ("x", "y", "width", "height")}
        ElementTree.SubElement(clip, _tag("rect"), place)
        group = ElementTree.SubElement(root, _tag("g"), {"clip-path": f"url(#layer{at})"})
        drawn = re.sub(rb'( id="|url\(#)', rb"\1layer%d-" % at, _generate(size, layer))
        group.extend(ElementTree.fromstring(drawn))
        _tidy(group)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)


def _generate(size: QSize, layer: Layer) -> bytes:
    versions = QSvgGenerator.SvgVersion
    generator = QSvgGenerator(versions.Svg11 if layer.clips else versions.SvgTiny12)
    generator.setOutputDevice(buffer := QBuffer())
    generator.setSize(size)
    generator.setResolution(96)
    generator.setTitle("")
    generator.setDescription("")
    with QPainter(generator) as painter:
        layer.paint(painter)
    drawn = re.sub(rb"[\x00-\x1f]", b" ", bytes(buffer.data().data()))  # XML forbids most of them
    sharp = b'image-rendering="optimizeSpeed"'  # browsers want to be told in their own word
    drawn = drawn.replace(sharp, sharp + b' style="image-rendering:pixelated"')
    return drawn.replace(b'font-family="Inter"', b'font-family="Inter, Arial, sans-serif"')


def _tidy(group: ElementTree.Element) -> None:
    for child in group.findall(_tag("g")):
        _tidy(child)
        if not len(child):
            group.remove(child)
    if any(each.get("vector-effect") == "non-scaling-stroke" for each in group):
        _fix_stroke_widths(group)


def _fix_stroke_widths(group: ElementTree.Element) -> None:
    """Few programs but browsers know non-scaling strokes: a plot's line would fill the plot."""
    transform = group.attrib.pop("transform", "matrix(1,0,0,1,0,0)")
    matrix = QTransform(*map(float, transform[len("matrix(") : -1].split(",")))

    def moved(pair: re.Match[str]) -> str:
        point = matrix.map(QPointF(float(pair[1]), float(pair[2])))
        return f"{point.x():.2f},{point.y():.2f}"

    for shape in group:
        is_cosmetic = shape.attrib.pop("vector-effect", "") == "non-scaling-stroke"
        outline = next((key for key in ("d", "points") if key in shape.attrib), "")
        if is_cosmetic and outline:
            shape.set(outline, _PAIR.sub(moved, shape.attrib[outline]))
            continue
        shape.set("transform", transform)
        if is_cosmetic:
            scale = abs(matrix.determinant()) ** 0.5 or 1
            shape.set("stroke-width", f"{float(group.get('stroke-width', 1)) / scale:.4g}")


def _tag(name: str) -> str:
    return f"{{{_SVG}}}{name}"
