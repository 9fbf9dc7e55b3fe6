"""Lesson files: a few paragraphs, and the set-up of a workspace that they are about."""

import base64
import json
import math
import re
import unicodedata
import zlib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

import resources
from core.errors import InputError, check_format
from core.formats.files import read_json, write_json

VERSION = 3
SUFFIX = ".lesson"
WORKSPACES = ("segment", "learn", "train")
MAX_ARRAY_BYTES = 160 * 2**20  # in all, unpacked; as text they then fit the limit for JSON
MAX_CHARACTERS = 20_000
MAX_LESSONS = 200
_ARRAY = "$array"


@dataclass(frozen=True, eq=False)
class Lesson:
    title: str
    workspace: str
    text: tuple[str, ...]  # paragraphs of Markdown, with formulas between dollar signs
    setup: dict[str, Any]  # what `Workspace.restore` takes
    order: float = 0
    speed: float = 10  # steps a second
    controls: tuple[str, ...] | None = None  # parameters to offer, if not those that it mentions

    @property
    def markdown(self) -> str:
        return "\n\n".join(self.text)

    def mentions(self, *phrases: str) -> bool:
        text = re.sub(r"\\([A-Za-z]+)", _letter, self.markdown).replace("\\", "")
        wanted = [re.escape(phrase) for phrase in phrases if phrase]
        return any(re.search(rf"(?<![^\W_]){each}(?![^\W_])", text, re.I) for each in wanted)

    def offers(self, name: str, *phrases: str) -> bool:
        """Whether it has a control for a parameter, which the text would call by these phrases."""
        if self.controls is not None:
            return name in self.controls
        return self.mentions(*(each for each in phrases if len(each) > 1 or not each.isascii()))


def as_markdown(plain: str) -> str:
    """Markdown that shows as this very text."""
    return re.sub(r"[\\`*_\[\]<>#|~$&]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", plain, flags=re.M).replace(
        "\n", "\\\n"
    )


def _letter(command: re.Match[str]) -> str:
    """α for \\alpha."""
    name = command[1].removeprefix("var").replace("lambda", "lamda")  # as Unicode spells it
    try:
        return unicodedata.lookup(
            f"greek {'capital' if name[:1].isupper() else 'small'} letter {name}"
        )
    except KeyError:
        return " "


def shipped_lessons() -> dict[Path, Lesson]:
    """The lessons that come with the program, in the order of the menu."""
    paths = sorted((resources.FOLDER / "lessons").glob("*/*.json"))
    found = [(path, _checked(json.loads(path.read_bytes()), path.name)) for path in paths]
    found.sort(key=lambda pair: (WORKSPACES.index(pair[1].workspace), pair[1].order))
    return dict(found)


def open_lesson(path: Path, arrays: "_Arrays | None" = None) -> Lesson:
    lesson = _checked(read_json(path), path.name)
    try:
        return replace(lesson, setup=(arrays or _Arrays()).unpacked(lesson.setup))
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError, zlib.error):
        raise InputError(f"{path.name} is damaged: its picture or table is incomplete.") from None


def is_course(folder: Path) -> bool:
    """Not for a folder of images that also has a lesson in it."""
    are_lessons = [path.suffix == SUFFIX for path in folder.glob("[!.]*")]
    return 2 * sum(are_lessons) > len(are_lessons)


def open_course(folder: Path) -> list[Lesson]:
    """The lessons in a folder, by their `order`, and then by name: 2 comes before 10."""
    paths = sorted(folder.glob(f"[!.]*{SUFFIX}"), key=_padded_name)
    if not 0 < len(paths) <= MAX_LESSONS:
        found = f"{folder.name} has {len(paths):,}"
        raise InputError(f"A course is a folder of 1 to {MAX_LESSONS} {SUFFIX} files. {found}.")
    arrays = _Arrays(lessons=4)
    return sorted((open_lesson(path, arrays) for path in paths), key=lambda lesson: lesson.order)


def _padded_name(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name.casefold())


def save_lesson(path: Path, lesson: Lesson) -> None:
    """One file with the picture inside. It does not say which file the picture came from."""
    content = {
        "format": "contourlab-lesson",
        "version": VERSION,
        **{field.name: getattr(lesson, field.name) for field in fields(lesson)},
        "text": list(lesson.text),
        "setup": _Arrays().packed(_without_sources(lesson.setup)),
    }
    _checked(content, path.name)
    write_json(path, content)


def _checked(content: Any, name: str) -> Lesson:
    version = check_format(content, "lesson", VERSION, name)
    title, text = content.get("title"), content.get("text")
    text = text.split("\n\n") if isinstance(text, str) else text
    order, speed = content.get("order", Lesson.order), content.get("speed", Lesson.speed)
    controls = content.get("controls")
    is_text = isinstance(text, list) and all(isinstance(paragraph, str) for paragraph in text)
    needs = {
        "a title of 1 to 200 characters": isinstance(title, str) and 0 < len(title.strip()) <= 200,
        'a workspace, "segment", "learn" or "train"': content.get("workspace") in WORKSPACES,
        f"a text of at most {MAX_CHARACTERS:,} characters": is_text
        and sum(len(paragraph) + 1 for paragraph in text) <= MAX_CHARACTERS,
        "a setup": isinstance(content.get("setup"), dict),
        "a list of parameter names for its controls": isinstance(controls, list | tuple | None)
        and all(isinstance(each, str) for each in controls or ()),
        "a number for its order": isinstance(order, int | float),
        "a speed from 0.1 to 1,000,000": isinstance(speed, int | float) and 0.1 <= speed <= 1e6,
    }
    for need, is_met in needs.items():
        if not is_met:
            raise InputError(f"The lesson {name} needs {need}.")
    if version == 1:  # plain text, in which a first word "Watch" or "Try" was bold
        text = [re.sub(r"^(Watch|Try)[:.]?(?= )", r"**\g<0>**", as_markdown(each)) for each in text]
    controls = None if controls is None else tuple(controls)
    workspace, setup = content["workspace"], content["setup"]
    return Lesson(title, workspace, tuple(text), setup, order, float(speed), controls)


def _without_sources(setup: dict[str, Any]) -> dict[str, Any]:
    """File and folder names often hold a patient's name."""
    from core.document.stored import document_from_tree, document_to_tree

    setup = {key: value for key, value in setup.items() if key not in ("name", "source")}
    if "question" in setup:
        from core.learning.task import Task

        setup["question"] = Task.from_tree(setup["question"]).shareable().tree
    if "document" in setup:
        document = document_from_tree(setup["document"])
        document.image = document.image.with_source(series=None, time=None)
        setup["document"] = document_to_tree(document)
    return setup


class _Arrays:
    """Turns a tree's arrays into text and back, within one budget of bytes."""

    def __init__(self, lessons: int = 1) -> None:
        self._bytes, self._budget = 0, lessons * MAX_ARRAY_BYTES

    def packed(self, tree: Any) -> Any:
        if isinstance(tree, np.ndarray) and tree.dtype.kind in "buif":
            self._count(tree.nbytes)
            text = base64.b64encode(zlib.compress(tree.tobytes(), 3)).decode()
            return {"dtype": tree.dtype.str, "shape": list(tree.shape), _ARRAY: text}
        if isinstance(tree, np.ndarray | np.generic):
            return tree.tolist()
        if isinstance(tree, dict):
            return {key: self.packed(value) for key, value in tree.items()}
        return [self.packed(item) for item in tree] if isinstance(tree, list | tuple) else tree

    def unpacked(self, tree: Any) -> Any:
        if isinstance(tree, dict) and _ARRAY in tree:
            return self._array(tree)
        if isinstance(tree, dict):
            return {key: self.unpacked(value) for key, value in tree.items()}
        return [self.unpacked(item) for item in tree] if isinstance(tree, list) else tree

    def _array(self, entry: dict[str, Any]) -> np.ndarray:
        dtype, shape = np.dtype(str(entry["dtype"])), [int(size) for size in entry["shape"]]
        if dtype.kind not in "buif" or min(shape, default=0) < 0:
            raise ValueError
        size = math.prod(shape) * dtype.itemsize
        self._count(size)
        unzipper = zlib.decompressobj()
        data = unzipper.decompress(base64.b64decode(entry[_ARRAY]), size + 1)
        if not unzipper.eof:
            raise ValueError
        return np.frombuffer(data, dtype).reshape(shape).copy()

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > self._budget:
            raise InputError(
                f"A lesson or course holds at most {self._budget // 2**20} MB of pixels, labels "
                "and tables. Use a smaller image, or save a project instead."
            )
