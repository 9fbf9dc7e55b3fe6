"""The columns of a table of measurements, and their units."""

from collections import Counter
from collections.abc import Iterable

from core.imaging.image import MILLIMETRES, Image
from core.imaging.stains import DENSITIES, OD, STAINS

STATISTICS = ("mean", "SD", "min", "median", "max", "integrated")
EDGE = "touches the edge"
MILLILITRES = "volume in mL"
LAYER, WITHIN = "layer", "within"
NUCLEAR = (
    *("radius", "texture", "perimeter", "area", "smoothness", "compactness"),
    *("concavity", "concave points", "symmetry", "fractal dimension"),
)
POWERS = ("", "", "²", "³")
# Each measurement of geometry, with the power of length in its unit.
_LENGTHS = {"equivalent diameter": 1, "max diameter": 1}
_AXES = {"major axis": 1, "minor axis": 1}
_GEOMETRY_2D = {"area": 2, "perimeter": 1, **_LENGTHS, "min diameter": 1, **_AXES}
_GEOMETRY_3D = {"volume": 3, "surface": 2, **_LENGTHS, **_AXES, "sphericity": 0}
_IDENTITY = (
    "image",
    "label",
    "frame",
    "name",
    "class",
    "class from",
    "parent",
    "time (s)",
    EDGE,
    LAYER,
    WITHIN,
)


def statistic_column(statistic: str, channel: int) -> str:
    return f"{statistic} {channel}"


def columns_of(image: Image, ring: bool = False, stains: bool = False) -> dict[str, str]:
    """The key of each column, in order, with its title."""
    is_film = image.frames and image.ndim == 3
    is_2d = image.ndim == 2 or is_film
    columns = {key: key for key in ("label", "name", "class", "class from")}
    if is_film:
        columns |= {"frame": "frame", **({"time": "time (s)"} if image.interval else {})}
        speed = f"speed ({image.unit}/{'s' if image.interval else 'frame'})"
        columns |= {"parent": "parent", "speed": speed}
    place = {f"centroid {axis}": 1 for axis in ("xy" if is_2d else "xyz")}
    for key, power in ((_GEOMETRY_2D if is_2d else _GEOMETRY_3D) | place | {EDGE: 0}).items():
        columns[key] = _with_unit(key, image.unit + POWERS[power] if power else "")
        if key == "volume" and image.unit in ("mm", "cm", "m"):
            columns[MILLILITRES] = MILLILITRES
    names = (*image.channel_names, *STAINS * stains)
    repeats = Counter(names)
    for index, name in enumerate(names):
        # "max diameter" is taken, and so is the name of a channel that another shares.
        channel = name if repeats[name] == 1 and name != "diameter" else f"{name} #{index + 1}"
        for statistic in (*STATISTICS, *("ring mean", "ring integrated", "ratio to ring") * ring):
            unit = image.unit_of(index) if index < image.channel_count else OD
            unit = "" if statistic == "ratio to ring" else unit
            columns[statistic_column(statistic, index)] = _with_unit(f"{statistic} {channel}", unit)
    if ring:
        columns["ring size"] = "ring " + columns["area" if is_2d else "volume"]
    units = {"radius": image.unit, "texture": image.tones.unit}
    for key in NUCLEAR if is_2d else ("texture",):
        columns.setdefault(key, _with_unit(key, units.get(key, "")))
    return columns


def unit_factor(own: str, wanted: str) -> float:
    """What turns a size, a speed or a density into another unit, or 0 if nothing does."""
    if {own, wanted} <= DENSITIES.keys():
        return DENSITIES[own] / DENSITIES[wanted]
    lengths = [unit.partition("/")[0].rstrip("²³") for unit in (own, wanted)]
    rest = own.removeprefix(lengths[0])
    if not set(lengths) <= MILLIMETRES.keys() or wanted != lengths[1] + rest:
        return 0
    return (MILLIMETRES[lengths[0]] / MILLIMETRES[lengths[1]]) ** {"²": 2, "³": 3}.get(rest, 1)


def split_title(title: str) -> tuple[str, str]:
    """A column's name and its unit, which may be empty."""
    name, bracket, unit = title.rpartition(" (")
    return (name, unit[:-1]) if bracket and unit.endswith(")") else (title, "")


def feature_columns(titles: Iterable[str]) -> list[str]:
    """The columns that say what an object is like, and not which it is or where."""
    return [
        t for t in titles if t not in (*_IDENTITY, MILLILITRES) and not t.startswith("centroid ")
    ]


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
