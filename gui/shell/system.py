"""What comes before Qt is loaded. It aborts if a Linux system lacks what it needs."""

import builtins
import ctypes
import os
import sys
from importlib import import_module

# Each library, and the Debian or Ubuntu package that has it.
_ALWAYS = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}


def load_qt() -> None:
    """Without PySide's import hook, which reads the source of every module imported after it.

    The hook serves `from __feature__ import`, which nothing here uses.
    """
    plain = builtins.__import__
    import_module("PySide6.QtCore")
    builtins.__import__ = plain


def obstacle_to_a_window() -> str:
    """Why no window can open here, or nothing if one can."""
    if not sys.platform.startswith("linux"):
        return ""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if not platform and os.environ.get("WAYLAND_DISPLAY"):
        platform = "wayland"
    uses_x11 = platform in ("", "xcb")
    needed = {**_ALWAYS, **(_FOR_X11 if uses_x11 else {})}
    if missing := [package for library, package in needed.items() if not _loads(library)]:
        return (
            f"Qt needs system libraries. On Debian or Ubuntu: sudo apt install {' '.join(missing)}"
        )
    if uses_x11 and not os.environ.get("DISPLAY"):
        return "There is no display for a window. `contourlab --help` lists what needs none."
    return ""


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
