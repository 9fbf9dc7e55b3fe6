"""The contour methods. A new one is a row here."""

from core.solving.catalogue import Method

METHODS = {
    "auto": Method(
        "Auto",
        "Finds the object from one box or click, and takes corrections.",
        "core.contours.auto.solver:Auto",
    ),
    "chan-vese": Method(
        "Chan–Vese",
        "Separates regions by their mean colour. It needs no sharp edge.",
        "core.contours.levelset.chan_vese:ChanVese",
    ),
    "geodesic": Method(
        "Geodesic",
        "A level set that moves until strong edges hold it.",
        "core.contours.levelset.geodesic:Geodesic",
    ),
    "drlse": Method(
        "DRLSE",
        "An edge-based level set that keeps itself regular.",
        "core.contours.levelset.drlse:Drlse",
    ),
    "snake": Method(
        "Snake",
        "An elastic chain of points that you can pull and pin. It works in one slice.",
        "core.contours.snake.solver:Snake",
    ),
    "snap": Method(
        "Snap",
        "Searches along rays across your drawing, for the edge of one roundish object in a slice.",
        "core.contours.snap.solver:Snap",
    ),
}
DEFAULT_METHOD = "auto"
LEVEL_SETS = ("chan-vese", "geodesic", "drlse")
