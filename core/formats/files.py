"""What every reader and writer shares: whole files or none, and errors that name the cause."""

import json
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from core.errors import InputError

MAX_JSON_BYTES = 256 * 2**20


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path with the same ending, which takes the place of `path` once it is complete.

    A file that is there keeps its permissions, and a link goes on pointing to it.
    """
    try:
        target = Path(os.path.realpath(path))
        scratch = target.with_name(f".{secrets.token_hex(4)}.partial.{path.name[-100:]}")
        earlier = target.stat() if target.is_file() else None
        try:
            if earlier is not None:
                if not os.access(target, os.W_OK):
                    raise InputError(f"Cannot write {path.name}: it is write-protected.")
                scratch.touch(0o600)
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            if earlier is not None:
                with suppress(OSError, AttributeError):  # another's group, or Windows
                    os.chown(scratch, -1, earlier.st_gid)
                with suppress(OSError):  # a file system without permissions
                    scratch.chmod(earlier.st_mode & 0o777)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path.name}: {error.strerror or error}.") from None


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from None


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path.name} is larger than the limit of {limit // 2**20:,} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}.") from None


def decode(data: bytes, name: str) -> tuple[str, str]:
    """The text in a file's bytes, and the name of its encoding."""
    from bs4 import UnicodeDammit

    if not data:
        raise InputError(f"{name} is empty.")
    logging.getLogger("bs4.dammit").disabled = True  # the refusal below says it better
    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    encoding = found.original_encoding or "utf-8"
    if found.contains_replacement_characters or not encoding.startswith(("utf-", "cp1252")):
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252.")
    return found.unicode_markup or "", encoding


def read_json(path: Path) -> Any:
    text, _ = decode(read_bytes(path, MAX_JSON_BYTES), path.name)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as scratch:
        # A file's name may hold bytes that are no text. They become JSON's own escapes.
        text = json.dumps(content, indent=1, ensure_ascii=False)
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
