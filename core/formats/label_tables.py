"""Label tables as ITK-SNAP, nnU-Net and 3D Slicer keep them."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

from core.document.label_table import IGNORE, LabelTable
from core.errors import InputError
from core.formats.files import decode, read_bytes, read_json, replacing, write_json
from core.formats.images.reading import refusing

_MAX_BYTES = 16 * 2**20
# Number, red, green, blue, opacity, shown in slices, shown in 3D, name.
_SNAP_LINE = re.compile(r'(\d+)\s+(\d+)\s+(\d+)\s+(\d+)\s+[\d.,]+\s+[01]\s+[01]\s+"(.*)"')
_SNAP_HEADING = """\
# ITK-SnAP Label Description File
# IDX   -R-  -G-  -B-  -A--  VIS MSH  LABEL
    0     0    0    0        0  0  0    "Clear Label"
"""


def open_label_table(path: str | PathLike[str]) -> LabelTable:
    """ITK-SNAP's label file, nnU-Net's dataset.json, or the segments of a .seg.nrrd."""
    path = Path(path)
    if path.suffix.lower() == ".json":
        content = read_json(path)
        with refusing(path):
            table = _from_dataset(content)
    elif path.suffix.lower() in (".nrrd", ".nhdr"):
        from core.formats.images.nrrd import read_segments

        with refusing(path):
            segments = read_segments(path)
            numbers = [each["value"] for each in segments]
            if len(set(numbers)) < len(numbers):  # in several layers
                numbers = list(range(1, len(numbers) + 1))
            pairs = list(zip(numbers, segments, strict=True))
            table = LabelTable.of(*({n: s[key] for n, s in pairs} for key in ("name", "colour")))
    else:
        text, _ = decode(read_bytes(path, _MAX_BYTES), path.name)
        with refusing(path):
            table = _from_snap(text)
    if not table.labels:
        raise InputError(f"{path.name} does not list any labels.")
    return table


def save_label_table(path: str | PathLike[str], table: LabelTable) -> None:
    """As ITK-SNAP's label file, or for a .json as the labels of nnU-Net's dataset.json."""
    path = Path(path)
    if path.suffix.lower() == ".json":
        earlier = read_json(path) if path.exists() else {}
        kept = earlier if isinstance(earlier, dict) else {}
        kept.pop("regions_class_order", None)
        write_json(path, kept | dataset_labels(table))
        return
    lines = [_SNAP_HEADING]
    for number, label in table.labels.items():
        colour = "".join(f"{level:5}" for level in bytes.fromhex(label.colour[1:]))
        name = " ".join(label.name.replace('"', "'").split())
        lines.append(f'{number:5} {colour}        1  1  1    "{name}"\n')
    with replacing(path) as scratch:
        scratch.write_text("".join(lines), encoding="utf-8")


def dataset_labels(table: LabelTable) -> dict[str, Any]:
    """The entries of a dataset.json. nnU-Net takes no gap in the numbers, so gaps are named too."""
    names, regions = table.names, table.regions
    if "background" in names.values():
        raise InputError('nnU-Net keeps the name "background" for 0. Rename that label.')
    if ignored := table.number_of(IGNORE):
        names[ignored] = IGNORE
    # It paints the regions in their order, so each comes before its parts.
    order = list(dict.fromkeys([*regions, *range(1, max(names, default=0) + 1)]))
    listed = {
        names.get(n, f"unused_{n}"): sorted([n, *regions[n]]) if n in regions else n for n in order
    }
    return {"labels": {"background": 0, **listed}} | (
        {"regions_class_order": [n for n in order if n != ignored]} if regions else {}
    )


def _from_snap(text: str) -> LabelTable:
    names, colours = {}, {}
    for at, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        match = _SNAP_LINE.match(line)
        if match is None or max(map(int, match.group(2, 3, 4))) > 255:
            raise InputError(f'line {at} is not as ITK-SNAP writes it: 1 255 0 0 1 1 1 "liver".')
        if (number := int(match[1])) in names:
            raise InputError(f"it lists label {number} twice.")
        names[number], colours[number] = match[5], "#" + bytes(map(int, match.group(2, 3, 4))).hex()
    return LabelTable.of(names, colours)


def _from_dataset(content: Any) -> LabelTable:
    labels = content.get("labels") if isinstance(content, dict) else None
    if not isinstance(labels, dict):
        raise InputError('it has no "labels", as nnU-Net\'s dataset.json does.')
    if all(key.strip().isdecimal() and isinstance(name, str) for key, name in labels.items()):
        return LabelTable.of({int(key): name for key, name in labels.items()})  # the Decathlon's
    regions = {}
    for name, given in labels.items():
        numbers = [str(each).strip() for each in (given if isinstance(given, list) else [given])]
        if not all(re.fullmatch(r"\d+(\.0)?", number) for number in numbers):
            raise InputError(f"the label {name!r:.60} must be a whole number, not {given!r:.40}.")
        regions[name] = {int(float(number)) for number in numbers} - {0}
    return _from_regions(
        {name: some for name, some in regions.items() if some and name != f"unused_{min(some)}"}
    )


def _from_regions(regions: dict[str, set[int]]) -> LabelTable:
    """Each takes a number that no narrower one has, and includes the labels of its others."""
    listed, names = set().union(*regions.values()), dict[int, str]()
    values: dict[int, set[int]] = {}
    for name in sorted(regions, key=lambda name: len(regions[name])):
        own = sorted(regions[name] - names.keys()) or [max(listed | names.keys()) + 1]
        names |= dict.fromkeys(own, name)
        values[own[0]] = regions[name]
    table = LabelTable.of(names)
    for number, some in values.items():
        parts = tuple(table.labels[part].key for part in sorted(some - {number}))
        table = table.with_changed(number, parts=parts)
    return table
