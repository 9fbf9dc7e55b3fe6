"""Reading a label file in the background, and asking about whatever it leaves open."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from core.errors import InputError
from core.formats.images.masks import Mask
from core.formats.images.reading import ChoiceNeeded
from core.formats.labels import read_mask
from gui.segment.host import ObjectHost
from gui.shell import dialogs

_IN_ALL = "Resample in all cases"
_GROUND = ("Background", "An object")


def read_mask_asking(
    workspace: ObjectHost, path: Path, done: Callable[[Mask], None], **choices: Any
) -> None:
    image = workspace.session.image

    def arrive(mask: Mask) -> None:
        if workspace.session.image is not image:
            return
        question = f"{path.name}: {mask.doubt} Is it one, or the background?"
        if mask.doubt and dialogs.ask(workspace.window(), question, _GROUND) == "Background":
            read_mask_asking(workspace, path, done, **choices, invert=True)
            return
        done(mask)
        if mask.note:
            workspace.shell.banner.add(f"{path.name}: {mask.note}")

    def fail(error: Exception) -> None:
        if not isinstance(error, ChoiceNeeded) or error.keyword not in _QUESTIONS:
            workspace.shell.report(error)
        elif (answer := _QUESTIONS[error.keyword](workspace, error)) is not None:
            read_mask_asking(workspace, path, done, **choices, **{error.keyword: answer})

    workspace.jobs.latest(
        read_mask_asking,
        f"Opening {path.name}",
        lambda progress: read_mask(path, image, **choices, progress=progress),
        arrive,
        fail,
    )


def _ask_orientation(workspace: ObjectHost, question: ChoiceNeeded) -> str | None:
    answer = dialogs.ask(workspace.window(), str(question), ["Stored", "Upright", "Cancel"])
    return None if answer == "Cancel" else answer.lower()


def _ask_resample(workspace: ObjectHost, question: ChoiceNeeded) -> bool | None:
    case = workspace.case
    answers = ["Resample", *([_IN_ALL] if case else ()), "Cancel"]
    answer = dialogs.ask(workspace.window(), str(question), answers)
    if case and answer == _IN_ALL:
        try:
            case.study.change(resample=True)
        except InputError as refusal:
            workspace.shell.report(refusal)
    return answer in ("Resample", _IN_ALL) or None


# For each keyword of `read_mask`, the dialog that gives its value, or None to give up.
_QUESTIONS: dict[str, Callable[[ObjectHost, Any], Any]] = {
    "orientation": _ask_orientation,
    "resample": _ask_resample,
}
