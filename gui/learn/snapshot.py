"""The Learn workspace as data, for projects, autosaves and lessons."""

from typing import TYPE_CHECKING, Any

from core.errors import InputError
from core.formats.native.model import model_from_json, model_to_json
from core.learning.curves import CurveDescent
from core.learning.methods import METHODS
from core.learning.question import Question
from core.solving.parameters import resolve
from gui.learn.session import CURVE

if TYPE_CHECKING:
    from gui.learn.workspace import LearnWorkspace


def take_snapshot(workspace: "LearnWorkspace") -> dict[str, Any]:
    session, frame = workspace.session, workspace.player.frame
    run = None
    if frame is not None and frame.step and "retunings" in frame.views:
        changes = [[step, dict(settings)] for step, settings in frame.views["retunings"]]
        run = {"changes": changes, "step": frame.step}
    return {
        "question": session.question.tree,
        "method": session.method,
        "settings": {method: dict(values) for method, values in session.settings.items()},
        "auto_start": session.auto_start,
        "views": [pane.chosen for pane in workspace.panes],
        "run": run,
        "model": model_to_json(session.model) if session.model and run else None,
    }


def restore_snapshot(workspace: "LearnWorkspace", stored: dict[str, Any]) -> None:
    """Every key but the question may be left out. A stored run is replayed to its step."""
    session, question = workspace.session, Question.from_tree(stored.get("question"))
    try:
        method, views = stored.get("method"), [str(name) for name in stored.get("views", ())]
        settings = {
            name: _checked(name, values) for name, values in stored.get("settings", {}).items()
        }
        if method is not None and method not in METHODS:
            raise ValueError
        changes, step = [], 0
        if stored.get("run") is not None:
            key, step = CURVE if question.is_curve else method, int(stored["run"]["step"])
            changes = [(int(at), _checked(key, each)) for at, each in stored["run"]["changes"]]
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise InputError("The stored learning method or its settings are damaged.") from None
    model = stored.get("model") and model_from_json(stored["model"], "The stored model")
    workspace.replaced.emit()
    session.auto_start = bool(stored.get("auto_start", True))
    session.set_question(question, method, settings, run=not changes)
    for pane, name in zip(workspace.panes, views, strict=False):
        pane.choose(name)
    if changes:
        session.reload(changes[0][1], play=False)
        workspace.player.replay(changes[1:], step)
        session.model = model or None
    workspace.mark_saved()


def _checked(method: Any, values: Any) -> dict[str, Any]:
    solver_class = CurveDescent if method == CURVE else METHODS[method].load()
    checked = resolve(solver_class.parameters, dict(values))
    return {name: checked[name] for name in values}
