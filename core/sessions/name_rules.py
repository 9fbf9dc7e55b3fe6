"""How a mask is named after its image: the usual rules, and one from the user's own example."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product

from core.errors import InputError

_ENDING = re.compile(r"(\.ome)?\.(nii\.gz|region|[a-z][a-z0-9]{1,4})$", re.IGNORECASE)
IMAGE_WORD = "(?:images?|imgs?|imaging|volumes?|scans?|input|raw)"
_MASK_WORD = (
    "(?:masks?|labels?|labelmaps?|segs?|segmentations?|annotations?|gt|(?:ground[-_ ]?)?truths?)"
)
_PIECES = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)
_JOINTS = ("_", "-", ".", " ")
_EDGE = r"(?!(?<=\d)\d|(?<=[^\W\d_])[^\W\d_])"  # not within a number or a word

Claims = dict[str, set[str]]  # for each mask, the images that it could be for


def stem_of(name: str) -> str:
    return _ENDING.sub("", name)


def ending_of(name: str) -> str:
    return name[len(stem_of(name)) :].lower()


@dataclass(frozen=True)
class Rule:
    """Patterns for two paths with no ending. They pair if their groups are equal to the letter."""

    image: str
    mask: str
    ending: str = ""  # of the mask, where only one will do


def claims(
    rules: Iterable[Rule], spellings: Mapping[str, Iterable[str]], files: Iterable[str]
) -> Claims:
    """`spellings` has, for each image, the paths that its mask may be named after."""
    found: Claims = defaultdict(set)
    stems = {file: stem_of(file) for file in files}
    for rule in rules:
        image, mask = (re.compile(each, re.IGNORECASE) for each in (rule.image, rule.mask))
        masks = defaultdict(list)
        for file, stem in stems.items():
            if (match := mask.fullmatch(stem)) and rule.ending in ("", ending_of(file)):
                masks[_key(match)].append(file)
        for name, paths in spellings.items() if masks else ():
            for match in filter(None, map(image.fullmatch, paths)):
                for file in masks.get(_key(match), ()):
                    found[file].add(name)
    return found


def _key(match: re.Match[str]) -> tuple[str, ...]:
    return tuple(text for _, text in sorted(match.groupdict("").items()))


def settled(claimed: Claims) -> dict[str, str]:
    """The mask of each image that has just one, which no other image could claim."""
    endings, masks = defaultdict(set), defaultdict(list)
    for mask, images in claimed.items():
        for image in images:
            endings[image].add(ending_of(mask))
    owners = {}
    for mask, images in claimed.items():
        # Endings tell a.png from a.tif only if both have such a mask: a PNG may be for either.
        is_told = all(ending_of(image) in endings[image] for image in images)
        alike = {image for image in images if is_told and ending_of(image) == ending_of(mask)}
        owners[mask] = alike or images
        for image in owners[mask]:
            masks[image].append(mask)
    return {image: one[0] for image, one in masks.items() if len(one) == len(owners[one[0]]) == 1}


_TOP, _NAME = "(?P<top>(?:.*/)?)", "(?P<name>[^/]+)"
_SPLIT = "(?P<split>tr|ts|va|[-_ ](?:tr|val|test)[a-z]*|)"
_SET = f"{_TOP}(?P<set>(?:[^/]*[-_ ])?){{}}{_SPLIT}/(?P<below>(?:.*/)?)"
_FOLDERS = (
    Rule(_SET.format(IMAGE_WORD), _SET.format(_MASK_WORD)),  # imagesTr, train_masks
    Rule(_TOP, f"{_TOP}{_MASK_WORD}/(?:final/)?"),  # MONAI Label keeps its masks in labels/final
    Rule("(?P<below>.+/)", f"{_MASK_WORD}/(?P<below>.+/)"),
)
_WORD = f"(?P<start>[^/]*){_EDGE}{{}}{_EDGE}(?P<end>[^/]*)"
_MARKS = (
    Rule(_NAME, f"(?P<name>[^/]+?)[-_. ](?:cp_)?{_MASK_WORD}"),  # Cellpose writes _cp_masks
    Rule(_NAME, f"mask[-_]{_NAME}"),
    Rule(_WORD.format(IMAGE_WORD), _WORD.format(_MASK_WORD)),  # img01 and label01
)
_BIDS = Rule(
    f"{_TOP}(?P<subject>sub-[^/]+/.+)",
    f"{_TOP}derivatives/[^/]+/(?P<subject>sub-[^/]+/.+?)"
    r"(?:_(?:label|desc|seg|atlas)-[a-z0-9+]+)*_(?:d?seg|mask)(?:-manual)?",
)
_BESIDE = Rule(_TOP, _TOP)
SAME_NAME = tuple(Rule(each.image + _NAME, each.mask + _NAME) for each in _FOLDERS)
MARKED_NAME = (
    *(Rule(a.image + b.image, a.mask + b.mask) for a in (*_FOLDERS, _BESIDE) for b in _MARKS),
    _BIDS,
)
# Neither masks nor cases: what Cellpose trains on, and MONAI Label's uncorrected proposals.
BY_PRODUCTS = (
    Rule(
        _TOP + "(?P<name>[^/]+?)(?:_img)?", f"{_TOP}(?P<name>[^/]+?)(?:_img)?_(?:flows|cp_output)"
    ),
    Rule(_TOP + _NAME, f"{_TOP}labels/original/{_NAME}"),
)


class Example:
    """The rule that one image and its mask show: what their paths share differs between cases."""

    def __init__(self, image: str, mask: str) -> None:
        """`image` has no ending."""
        self.image, self.mask = image, mask
        # Words that two folders' names share may tell the case, or only the data set.
        for within_folders in (True, False):
            self._find_shared(within_folders)
            if self.is_clear:
                break
        if not self._count:
            raise InputError(
                f"{image} and {mask} have no word or number in common to pair files by."
            )

    @property
    def is_clear(self) -> bool:
        """Whether the rule pairs its own example."""
        return bool(claims([self.rule], {self.image: [self.image]}, [self.mask]))

    def _find_shared(self, within_folders: bool) -> None:
        # Each piece is text, or the number of a part that both paths have.
        self._paths: list[list[str | int]] = [
            _PIECES.findall(path) if within_folders else _whole_folders(path)
            for path in (self.image, stem_of(self.mask))
        ]
        self._count = 0
        while shared := self._longest_shared():
            self._count += 1
            self._paths = [_replaced(path, shared, self._count) for path in self._paths]

    def _longest_shared(self) -> list[str | int]:
        def parts(path: list[str | int]) -> list[list[str | int]]:
            cuts = [n for n, piece in enumerate(path) if piece == "/" or isinstance(piece, int)]
            return [path[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(path)], strict=True)]

        runs = []
        for ours, theirs in product(*map(parts, self._paths)):
            at, other, size = SequenceMatcher(None, ours, theirs, False).find_longest_match()
            run = ours[at : at + size]
            # The joint next to the words that differ belongs to those.
            if run and at and other and run[0] in _JOINTS:
                del run[0]
            if run and ours[at + size :] and theirs[other + size :] and run[-1] in _JOINTS:
                del run[-1]
            runs.append(run)
        named = (run for run in runs if any(str(piece).isalnum() for piece in run))
        return max(named, key=len, default=[])

    @property
    def rule(self) -> Rule:
        def pattern(path: list[str | int]) -> str:
            return "".join(
                f"(?-i:{re.escape(piece)})"
                if isinstance(piece, str)
                else f"(?-i:(?P=part{piece}))"
                if piece in path[:at]
                else f"{_EDGE}(?P<part{piece}>[^/]+){_EDGE}"
                for at, piece in enumerate(path)
            )

        return Rule(pattern(self._paths[0]), pattern(self._paths[1]), ending_of(self.mask))

    @property
    def wildcard(self) -> str:
        """Finds the files that may be such masks, as `glob` takes it."""
        pieces = (glob.escape(p) if isinstance(p, str) else "*" for p in self._paths[1])
        return "".join(pieces) + self.mask[len(stem_of(self.mask)) :]

    def __str__(self) -> str:
        order = list(dict.fromkeys(p for p in self._paths[0] if isinstance(p, int)))
        words = {p: f"<name {n}>" if order[1:] else "<name>" for n, p in enumerate(order, 1)}
        image, mask = (
            "".join(p if isinstance(p, str) else words[p] for p in path) for path in self._paths
        )
        return f"The mask of {image} is {mask}{ending_of(self.mask)}."


def _whole_folders(path: str) -> list[str | int]:
    *folders, name = path.split("/")
    return [piece for folder in folders for piece in (folder, "/")] + _PIECES.findall(name)


def _replaced(path: list[str | int], run: list[str | int], number: int) -> list[str | int]:
    """Wherever the run stands alone, or else at its last place: reader1/1 is not 1 twice."""
    size, padded = len(run), ["/", *path, "/"]
    places = [at for at in range(len(path)) if path[at : at + size] == run]
    alone = [at for at in places if not any(str(padded[n]).isalnum() for n in (at, at + size + 1))]
    path = list(path)
    for at in reversed(alone or places[-1:]):
        if path[at : at + size] == run:
            path[at : at + size] = [number]
    return path
