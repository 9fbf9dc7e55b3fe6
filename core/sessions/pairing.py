"""Which files of a folder belong together: an image, its other sequences, and its mask."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from core.sessions.name_rules import (
    BY_PRODUCTS,
    IMAGE_WORD,
    MARKED_NAME,
    SAME_NAME,
    Claims,
    Rule,
    claims,
    settled,
    stem_of,
)

_VOLUME_ENDINGS = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".hdr")
_IMAGE_FOLDER = re.compile(f"{IMAGE_WORD}(tr|ts|va)?", re.IGNORECASE)
_SEQUENCE = re.compile(
    r"(.+)[-_./](t1(?:c|ce|gd|n|w)?|t2[wf]?|flair|adc|dwi|hbv|ct|pet|pt|suv)", re.IGNORECASE
)
_CHANNEL = re.compile(r"(.+)_([0-9]{4})")
_NNUNET_FOLDER = re.compile(r"(^|/)images(tr|ts|va)/", re.IGNORECASE)
_MAX_CHANNELS = 16  # where no dataset.json says how many there are


@dataclass(frozen=True)
class Case:
    """Its files, by their paths within the study's folder."""

    images: tuple[str, ...]  # the first gives the grid, and names the case's project
    mask: str | None = None

    @property
    def name(self) -> str:
        return self.images[0]

    @property
    def stem(self) -> str:
        """Its path with no ending, and no number or name of a sequence."""
        stem = stem_of(self.name)
        match = _CHANNEL.fullmatch(stem) or _SEQUENCE.fullmatch(stem)
        return match[1] if match and (len(self.images) > 1 or self._is_one_channel) else stem

    @property
    def sequences(self) -> tuple[str, ...]:
        """What each image is, such as t1 or 0001. Empty unless all their names say so."""
        stems = [stem_of(image) for image in self.images]
        found = [_SEQUENCE.fullmatch(s) or (stems[1:] and _CHANNEL.fullmatch(s)) for s in stems]
        words = tuple(match[2].lower() for match in found if match)
        return words if len(set(words)) == len(stems) else ()

    @property
    def _is_one_channel(self) -> bool:
        """Whether its number is nnU-Net's for a channel, and not the patient's."""
        match = _NNUNET_FOLDER.search(self.name) and _CHANNEL.fullmatch(stem_of(self.name))
        if not match or self.mask is None:
            return bool(match and match[2] == "0000")
        return f"{match[1]}_{match[2]}".rpartition("/")[2] not in self.mask


def pair_files(
    names: Sequence[str],
    apart: Collection[str] = (),
    own: Rule | None = None,
    channel_count: Callable[[str], int] = lambda name: 0,
) -> tuple[list[Case], Claims]:
    """The cases in the order of `names`, and the masks that are no case's, with their claimants.

    A mask with no image is a case, and so are the files in `apart`. The user's `own` rule comes
    before the usual ones. `channel_count` is what an image's data set states, if anything.
    """
    claimed = _claims({name: (stem_of(name), name) for name in names}, names, apart, own)
    masked = set().union(*claimed.values())
    images = [name for name in names if name not in claimed]
    free = [name for name in images if name not in masked]
    groups = _sequences(free) | _channels(images, masked, channel_count)
    bases = {group[0]: (base,) for base, group in groups.items()}
    claimed |= _claims(bases, free, apart, own)
    masks, masked = settled(claimed), set().union(*claimed.values())
    cases = {name: Case((name,), masks.get(name)) for name in names if name not in claimed}
    for first, *others in groups.values():
        if first in cases and _is_one_case([first, *others], first in masked):
            joined = [
                cases.pop(name).name for name in others if name in cases and name not in apart
            ]
            cases[first] = Case((first, *joined), masks.get(first))
        elif first in masks:
            cases[first] = Case((first,))
    used = {case.mask for case in cases.values()}
    return list(cases.values()), {mask: claimed[mask] for mask in claimed if mask not in used}


def plain_names(cases: Iterable[Case]) -> dict[str, str]:
    """For each case a short path with no ending, which no other case has."""
    short = {case.name: shortened(case.stem) for case in cases}
    counts = Counter(path.casefold() for path in short.values())
    return {name: path if counts[path.casefold()] == 1 else name for name, path in short.items()}


def shortened(path: str) -> str:
    """Without the parts that only say that it is an image."""
    parts = path.split("/")
    if parts[1:] and _IMAGE_FOLDER.fullmatch(parts[-1]):
        del parts[-1]  # case_01/imaging
    parts[:-1] = [part for part in parts[:-1] if not _IMAGE_FOLDER.fullmatch(part)]
    if parts[-2:-1] == parts[-1:]:
        del parts[-1]  # case_01/case_01
    return "/".join(parts)


def _claims(
    spellings: Mapping[str, Iterable[str]],
    files: Sequence[str],
    apart: Collection[str],
    own: Rule | None,
) -> Claims:
    """The most literal rule comes first: masks/a_seg is for images/a_seg, if there is one."""
    found: Claims = {}
    masked, decided = set[str](), set[str]()
    for rules in ((own,) if own else (), SAME_NAME, MARKED_NAME, BY_PRODUCTS):
        is_own = own in rules
        images = {name: paths for name, paths in spellings.items() if name not in found}
        free = (f for f in files if f not in found and (is_own or f not in apart))
        new = {mask: some - {mask} for mask, some in claims(rules, images, free).items()}
        # A file that has a mask is an image, whatever its name.
        masked.update(*new.values() if rules is not BY_PRODUCTS else ())
        for mask, claimants in new.items():
            if claimants and mask not in masked:
                found[mask] = set() if rules is BY_PRODUCTS else claimants - decided
        if is_own:
            decided = set(masked)
    return found


def _sequences(names: Iterable[str]) -> dict[str, list[str]]:
    """The volumes of each subject, by the stem that they share, in the order of their words."""
    found, stems = defaultdict(list), {name: stem_of(name) for name in names}
    for name, stem in stems.items():
        if name.lower().endswith(_VOLUME_ENDINGS) and (match := _SEQUENCE.fullmatch(stem)):
            found[match[1]].append((match[2].lower(), name))
    films = {stem[:-3] for stem in stems.values() if re.search("[-_./][tT][03]$", stem)}
    return {base: [name for _, name in sorted(found[base])] for base in found if base not in films}


def _channels(
    names: Iterable[str], masked: Collection[str], channel_count: Callable[[str], int]
) -> dict[str, list[str]]:
    """The files that may be nnU-Net's channels, by the stem that they share."""
    found, patients = defaultdict(list), set()
    for name in names:
        if match := _CHANNEL.fullmatch(stem_of(name)):
            found[match[1]].append(name)
            # One such number shows that all after this word count patients, in any folder.
            if name in masked or int(match[2]) >= (channel_count(name) or _MAX_CHANNELS):
                patients.add(match[1].rpartition("/")[2])
    return {base: sorted(found[base]) for base in found if base.rpartition("/")[2] not in patients}


def _is_one_case(group: Sequence[str], has_mask: bool) -> bool:
    """Numbers alone may be those of frames, so two signs must agree that they are channels."""
    if not _CHANNEL.fullmatch(stem_of(group[0])):
        return bool(Case(tuple(group)).sequences)  # not if one is there in two formats
    numbers = [int(stem_of(name)[-4:]) for name in group]
    is_complete, is_nnunet = numbers == [*range(len(group))], bool(_NNUNET_FOLDER.search(group[0]))
    return len(set(numbers)) == len(group) and is_complete + is_nnunet + has_mask >= 2
