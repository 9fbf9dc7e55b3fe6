"""What all exports share: a place that is no input, and writing in the background."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.errors import InputError, Progress
from core.formats.inputs import is_among
from core.formats.tables.export import TABLE_KINDS, save_table
from gui.shell import dialogs
from gui.shell.host import Host

if TYPE_CHECKING:
    import pandas as pd


def ask_path(
    host: Host, title: str, kinds: dialogs.Kinds, what: str, *inputs: Path, of: str = ""
) -> Path | None:
    """A place for an export, which is never a file that the work was read from.

    It is named after the open image, unless it is `of` something else.
    """
    name = f"{of or Path(host.name).name.partition('.')[0]}_{what}"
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
    of: str = "",
) -> None:
    if path := ask_path(host, f"Export the {what}", TABLE_KINDS, what, of=of):
        write(host, path, lambda progress: save_table(path, make(progress)), then)
