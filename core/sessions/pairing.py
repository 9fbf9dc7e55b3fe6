"""Which files of a folder belong together: an image, its other sequences, and its mask."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

_ENDING = re.compile(r"(\.ome)?\.(nii\.gz|[a-z][a-z0-9]{1,4})$", re.IGNORECASE)
_VOLUME_ENDINGS = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".hdr")
_IMAGE_WORD = re.compile(r"(?:images?|imgs?|imaging|volumes?|scans?|input|raw)(tr|ts|va)?")
_MASK_WORD = re.compile(
    r"(?:masks?|labels?|labelmaps?|segs?|segmentations?|annotations?|gt|(?:ground)?truths?|ground)"
    r"(tr|ts|va)?"
)
_SEQUENCE = re.compile(r"(.+)[-_./](t1(?:c|ce|gd|n|w)?|t2[wf]?|flair|adc|dwi|hbv|ct|pet|pt|suv)")
_CHANNEL = re.compile(r"(.+)_(000[0-9]|001[0-5])")
_NNUNET_FOLDER = re.compile(r"(^|/)images(tr|ts|va)/")

Key = tuple[str, ...]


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
        has_own_mask = self.mask is not None and stem_of(self.mask).endswith(stem[-5:])
        is_one_of_several = len(self.images) > 1 or (_is_first_channel(stem) and not has_own_mask)
        match = _CHANNEL.fullmatch(stem) or _SEQUENCE.fullmatch(stem.lower())
        return stem[: match.end(1)] if is_one_of_several and match else stem


def stem_of(name: str) -> str:
    return _ENDING.sub("", name)


def pair_files(names: Sequence[str], apart: Collection[str] = ()) -> list[Case]:
    """The cases, in the order of `names`. No file is dropped: a mask with no image is a case.

    The files in `apart` stay cases of their own.
    """
    stems = {name: stem_of(name).lower() for name in names}
    roles = {name: _role(stem) for name, stem in stems.items()}
    # Where one word is in every path, such as a top folder's, the file with more is the mask.
    fewest = min((count for _, count in roles.values()), default=0)
    masks = {
        roles[name][0]: name
        for name in reversed(names)
        if roles[name][1] > fewest and name not in apart
    }
    images = [name for name in names if roles[name][1] == fewest]
    groups = _groups([name for name in images if roles[name][0] not in masks], stems, masks)
    cases = {name: Case((name,), masks.get(roles[name][0])) for name in images}
    for base, group in groups.items():
        others = [name for name in group[1:] if name not in apart]
        cases[group[0]] = Case((group[0], *others), masks.get(_role(base)[0]))
    used = {file for case in cases.values() for file in (*case.images[1:], case.mask)}
    return [cases.get(name) or Case((name,)) for name in names if name not in used]


def plain_names(cases: Iterable[Case]) -> dict[str, str]:
    """For each case a short path with no ending, which no other case has."""
    stems = {case.name: case.stem.split("/") for case in cases}
    for parts in stems.values():
        if parts[1:] and _IMAGE_WORD.fullmatch(parts[-1].lower()):
            del parts[-1]  # case_01/imaging
        parts[:-1] = [part for part in parts[:-1] if not _IMAGE_WORD.fullmatch(part.lower())]
        if parts[-2:-1] == parts[-1:]:
            del parts[-1]  # case_01/case_01
    owners = defaultdict(list)
    for name, parts in stems.items():
        owners["/".join(parts).casefold()].append(name)
    return {
        name: "/".join(parts) if len(owners["/".join(parts).casefold()]) == 1 else name
        for name, parts in stems.items()
    }


def _role(stem: str) -> tuple[Key, int]:
    """The words that tell a file's case, and how many of its other words say that it is a mask."""
    key, count = [], 0
    *folders, file = stem.split("/")
    for part in (
        *folders,
        re.sub(r"\.(nii\.gz|[a-z]{3,4})(?=\.labels$)", "", file),
    ):
        for word in re.findall(r"[^\W\d_]+|\d+", part):
            is_mask = _MASK_WORD.fullmatch(word)
            role = is_mask or _IMAGE_WORD.fullmatch(word)
            count += bool(is_mask)
            if kept := role[1] if role else word:
                key.append(kept)
    return tuple(key), count


def _is_first_channel(stem: str) -> bool:
    return stem.endswith("_0000") and bool(_NNUNET_FOLDER.search(stem.lower()))


def _groups(
    names: Iterable[str], stems: dict[str, str], masks: Collection[Key]
) -> dict[str, list[str]]:
    """The sequences of each subject, by the stem that they share."""
    channels: dict[str, dict[str, str]] = defaultdict(dict)
    sequences: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if match := _CHANNEL.fullmatch(stems[name]):
            channels[match[1]][match[2]] = name
        elif name.lower().endswith(_VOLUME_ENDINGS) and (match := _SEQUENCE.fullmatch(stems[name])):
            sequences[match[1]][match[2]] = name
    known, groups = set(stems.values()), {}
    for base, found in channels.items():
        is_complete = sorted(map(int, found)) == list(range(len(found)))
        is_numbered_series = f"{base}_0016" in known
        is_subject = _NNUNET_FOLDER.search(base) or _role(base)[0] in masks
        if is_complete and is_subject and not is_numbered_series:
            groups[base] = [found[number] for number in sorted(found)]
    for base, found in sequences.items():
        is_film = any(f"{base}{mark}t{n}" in known for mark in "-_./" for n in (0, 3))
        if not is_film:
            groups[base] = [found[word] for word in sorted(found)]
    return groups
