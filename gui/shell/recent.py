"""The list of recent files."""

from functools import partial
from pathlib import Path

from gui.shell.dialogs import preferences
from gui.shell.shell import Shell

_MAX_RECENT = 8


def recent_paths() -> list[str]:
    stored = preferences().value("recent", [], list)
    return [str(path) for path in stored if path] if isinstance(stored, list) else []


def install(window: Shell) -> None:
    def reopen(index: int) -> None:
        window.open_path(Path(actions[index].data()))

    def store(paths: list[str]) -> None:
        preferences().setValue("recent", paths[:_MAX_RECENT])
        show()

    def remember(path: Path) -> None:
        newest = str(path.absolute())
        store([newest, *(earlier for earlier in recent_paths() if earlier != newest)])

    def show() -> None:
        paths = recent_paths()
        for action, path in zip(actions, paths + [""] * _MAX_RECENT, strict=False):
            action.setVisible(bool(path))
            action.setData(path)
            action.setText("/".join(Path(path).parts[-2:]).replace("&", "&&"))
        forget.setEnabled(bool(paths))

    menu = "File/Open recent"
    actions = [
        window.add_action(menu, "", partial(reopen, n), section=10) for n in range(_MAX_RECENT)
    ]
    forget = window.add_action(menu, "Clear the list", lambda: store([]), section=11)
    window.opened.connect(remember)
    window.saved.connect(remember)
    show()
