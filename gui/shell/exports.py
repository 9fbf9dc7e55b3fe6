"""What both workspaces export: a picture of the views, the run's numbers, and other tables."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from core.errors import InputError, Progress
from core.formats.files import replacing
from core.formats.inputs import is_among
from core.formats.tables.export import TABLE_KINDS, save_table
from gui.shell import dialogs
from gui.shell.host import Host

if TYPE_CHECKING:
    import pandas as pd

MENU = "File/Export more"


def ask_path(host: Host, title: str, kinds: dialogs.Kinds, what: str, *inputs: Path) -> Path | None:
    """A place for an export, which is never a file that the work was read from."""
    name = f"{Path(host.name).name.partition('.')[0]}_{what}"
    path = dialogs.ask_save_path(host.window(), title, kinds, name)
    sources = [source for each in host.shell.workspaces.values() for source in each.sources()]
    if path is None or not path.exists():
        return path
    is_open = any(source.exists() and path.samefile(source) for source in [*sources, *inputs])
    if is_open or is_among(path, host.shell.workspaces["segment"].session.document.inputs):
        refusal = f"{path.name} is an input of this work. Choose another name."
        host.report(InputError(refusal))
        return None
    return path


def write(
    host: Host,
    path: Path,
    work: Callable[[Progress], Any],
    then: Callable[[], None] = lambda: None,
) -> None:
    def done(_: object) -> None:
        host.set_hint(f"Saved {path.name}.")
        then()

    host.jobs.start(f"Writing {path.name}", work, done, writes=True)


def export_table(
    host: Host,
    what: str,
    make: Callable[[Progress], "pd.DataFrame"],
    then: Callable[[], None] = lambda: None,
) -> None:
    if path := ask_path(host, f"Export the {what}", TABLE_KINDS, what):
        write(host, path, lambda progress: save_table(path, make(progress)), then)


def add_run_exports(host: Host, views: QWidget) -> None:
    def export_view() -> None:
        if path := ask_path(host, "Export the view", {"PNG": [".png"]}, "view"):
            picture = views.grab().toImage()
            write(host, path, lambda _: _save_png(path, picture))

    def export_history() -> None:
        if frame := host.player.frame:
            export_table(host, "history", lambda _: frame.history.table())

    host.add_action(MENU, "View as PNG…", export_view, section=45)
    history = host.add_action(MENU, "Run history as a table…", export_history, section=45)
    history.setEnabled(False)
    host.player.frame_changed.connect(lambda frame: history.setEnabled(frame is not None))


def _save_png(path: Path, picture: QImage) -> None:
    with replacing(path) as scratch:
        if not picture.save(str(scratch), "PNG"):  # type: ignore[call-overload]
            raise InputError(f"Cannot write {path.name}.")
