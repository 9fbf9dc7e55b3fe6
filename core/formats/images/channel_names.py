"""Names for channels. A field that its format defines as a channel's name is taken as it stands.

Free text may also name a patient or a file, so only known dyes, markers and sequences pass.
"""

import re
from collections.abc import Iterable

_MAX_LENGTH = 60
_WORDS = (
    r"dapi|hoechst(?: ?33\d{3})?|draq[57]|sytox|to-?pro-?3?|propidium iodide|pi|dna|rna|edu|brdu",
    r"[em]?[gycbr]fp|m?cherry|tdtomato|dsred|mscarlet|mneongreen|mkate2?|gcamp\d?[a-z]?",
    r"fitc|tritc|apc|pe|cy ?[2357](?:\.5)?|texas ?red|txred|rhodamine|fluorescein|calcein",
    r"(?:alexa(?: ?fluor)?|af|atto|opal|dylight|cf) ?\d{3}",
    r"[3-7]\d\d ?nm|405|488|555|561|594|64[07]",
    r"phalloidin|(?:f-)?actin|tubulin|vimentin|(?:cyto)?keratin|panck|lamin|collagen|histone|wga",
    r"(?:mito|lyso)tracker|mito(?:chondria)?|golgi|er|nucle(?:us|i|ar)|cyto(?:plasm)?|membranes?",
    r"cd\d{1,3}[a-z]{0,2}|ki-?67|foxp3|pd-?l?1|her2|gfap|neun|iba1|sma|(?:e-)?cadherin|marker",
    r"bright ?field|bf|dic|phase(?: contrast)?|transmitted|t-?pmt|autofluorescence",
    r"far[ -]?red|red|green|blue|cyan|magenta|yellow|ha?ematoxylin|eosin|dab",
    r"t1(?:w|c|ce|gd|n)?|t2[wf]?|flair|dwi|adc|hbv|swi|ct|pet|suv|ch(?:annel)? ?\d\d?",
)
_KNOWN = re.compile(rf"(?<![^\W_])(?:{'|'.join(_WORDS)})(?![^\W_])", re.IGNORECASE)
# A gene or protein's symbol, such as SOX2, when it is the whole name.
_SYMBOL = re.compile(r"[A-Za-z]{1,4}-?\d{1,2}[A-Za-z]?")
_PHASE = re.compile(r"[a-z]{0,2}\d{1,4}|pt|mri?|pre|post|arterial|venous|portal", re.IGNORECASE)


def known_words(text: str) -> str:
    # ImageJ keeps a slice's whole DICOM header under the first line of its label.
    line = text.partition("\n")[0].strip()[:200]
    return line if _SYMBOL.fullmatch(line) else " ".join(_KNOWN.findall(line)[-3:])


def channel_names(texts: Iterable[object]) -> tuple[str, ...]:
    """From free text."""
    return stated_names(known_words(str(text)) for text in texts)


def stated_names(texts: Iterable[object]) -> tuple[str, ...]:
    """A name for each channel. One with no name, or with another's, gets its number."""
    words = [" ".join(str(text).split())[:_MAX_LENGTH] for text in texts]
    names = (
        word if word and words.count(word) == 1 else f"channel {n}"
        for n, word in enumerate(words, 1)
    )
    return tuple(names) if len(words) > 1 else ()


def kind_in(file_name: str) -> str:
    """The sequence, modality or dye that a file's name ends with, if any."""
    return ["", *_KNOWN.findall(file_name)][-1]


def is_kind_of_image(word: str) -> bool:
    """Whether a word of a path tells the images of a case apart, as t1, PET, 0001 and w2 do."""
    return bool(_KNOWN.fullmatch(word) or _PHASE.fullmatch(word))
