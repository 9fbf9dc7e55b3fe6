"""The further images of a case, and how their names follow from the first's.

A companion is plain JSON, as in {"rename": ["t1", "t2"]} or {"series": 1}. It holds only the words
in which two paths differ, and only if those are known not to name a patient.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from core.errors import InputError
from core.formats.images.channel_names import is_kind_of_image
from core.imaging.image import Image

_CHOICES = ("series", "time", "axes")
_WORD = re.compile(r"[^\W_]+")


def describe_companion(first: Image, other: Image) -> dict[str, Any]:
    """What finds the like of `other` in another case. `rename` is None if nothing does."""
    found = {key: value for key, value in other.source.choices.items() if value is not None}
    if first.source.path is None or other.source.path is None:
        return found | {"rename": None}
    if first.source.path == other.source.path:
        return found
    ours, theirs = (_WORD.findall(str(image.source.path)) for image in (first, other))
    pairs = {pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]}
    for pair in pairs:
        if all(map(is_kind_of_image, pair)) and other.source.path in _renamings(
            first.source.path, *pair
        ):
            return found | {"rename": list(pair)}
    return found | {"rename": None}


def check_companion(given: Any) -> dict[str, Any]:
    example = 'as in {"rename": ["t1", "t2"]} or {"series": 1}'
    if not isinstance(given, dict) or not given.keys() <= {"rename", "channels", *_CHOICES}:
        raise InputError(f'each of "companions" says how to find one more image, {example}.')
    words = given.get("rename", ["a", "b"])
    if words is None:
        raise InputError(
            "the added image cannot be found in other cases, because its path does not differ "
            "from the first's in one word such as t1 and t2, or CT and PET."
        )
    is_pair = isinstance(words, list) and len(words) == 2
    if not is_pair or not all(isinstance(word, str) and _WORD.fullmatch(word) for word in words):
        raise InputError(f'"rename" takes two words of letters and digits, {example}.')
    if not isinstance(given.get("axes", ""), str) or any(
        type(given.get(key, 0)) is not int for key in ("series", "time")
    ):
        raise InputError('a companion has numbers for "series" and "time", and letters for "axes".')
    return {key: value for key, value in given.items() if key != "channels"}


def companion_path(first: Path, companion: Mapping[str, Any]) -> Path:
    if "rename" not in companion:
        return first
    old, new = companion["rename"]
    for path in _renamings(first, old, new):
        if path.exists():
            return path
    raise InputError(f'{first.name} has no companion with "{new}" in the place of "{old}".')


def first_images(paths: Iterable[Path], companions: Iterable[Mapping[str, Any]]) -> list[Path]:
    """Without those that are the companion of another."""
    paths, pairs = list(paths), [each["rename"] for each in companions if "rename" in each]
    others = {other for path in paths for pair in pairs for other in _renamings(path, *pair)}
    return [path for path in paths if path not in others]


def _renamings(path: Path, old: str, new: str) -> list[Path]:
    """With the last of a word's places changed, then the last two, and so on."""
    text, paths = str(path), []
    for word in reversed(list(_WORD.finditer(text))):
        if word[0] == old:
            text = text[: word.start()] + new + text[word.end() :]
            paths.append(Path(text))
    return paths
