"""A table of methods whose modules load only when one is chosen."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from core.errors import InputError


@dataclass(frozen=True)
class Method:
    title: str
    summary: str
    home: str  # "module:class"

    def load(self) -> Any:
        return resolve_name(self.home)


def find_method(methods: Mapping[str, Method], name: str) -> Any:
    """The solver class with this name."""
    if not isinstance(name, str) or name not in methods:
        raise InputError(f"There is no method {name!r:.60}. Use {', '.join(methods)}.")
    return methods[name].load()
