"""Saving into a zip without writing again what it holds already, such as a scan's pixels.

New members and a new directory go after the end of the file. Until they are on the disk, nothing
before them changes, so a save that is cut off leaves the one before it whole.
"""

import mmap
import os
import shutil
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

_END, _END_SIZE = b"PK\x05\x06", 22  # the record that closes a zip
_HEADER_SIZE = 30  # of a member, which ends with the lengths of its name and of its extra field
_MIN_KEPT = 4 * 2**20  # less than this is as quickly written again
_MAX_WASTE = 0.2  # of what is kept


def is_worth_appending(path: Path, kept: Collection[str]) -> bool:
    status = path.stat()
    # Another name for the same file is somebody's backup.
    if status.st_nlink > 1 or not os.access(path, os.W_OK):
        return False
    with path.open("rb") as file, suppress(BadZipFile):
        size = sum(each.compress_size for each in ZipFile(file).infolist() if each.filename in kept)
        return is_complete(file) and size >= _MIN_KEPT and status.st_size <= size * (1 + _MAX_WASTE)
    return False


def append(path: Path, kept: Collection[str], write: Callable[[ZipFile], None]) -> None:
    """Afterwards the zip has the `kept` members and those of `write`. The others are wiped."""
    with path.open("r+b") as file:
        status, members = path.stat(), ZipFile(file).infolist()
        spans = {each.filename: _span(file, each) for each in members}
        end = file.seek(0, os.SEEK_END)
        try:
            with ZipFile(file, "w", compresslevel=1) as archive:
                archive.filelist += [each for each in members if each.filename in kept]
                write(archive)
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(end)
            os.utime(
                path, ns=(status.st_atime_ns, status.st_mtime_ns)
            )  # it is the file that it was
            raise
        # What the user has deleted must not travel on with the file.
        directory = range(max(span.stop for span in spans.values()), end)
        for span in (directory, *(spans[name] for name in spans.keys() - set(kept))):
            file.seek(span.start)
            file.write(bytes(len(span)))


def is_complete(file: IO[bytes]) -> bool:
    file.seek(max(file.seek(0, os.SEEK_END) - _END_SIZE, 0))
    return file.read(len(_END)) == _END


@contextmanager
def last_complete(file: IO[bytes]) -> Iterator[ZipFile]:
    """The zip as its last whole save left it."""
    end = file.seek(0, os.SEEK_END)
    if not is_complete(file):
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            found = data.rfind(_END, 0, max(end - _END_SIZE + len(_END), 0))
        if found >= 0:
            with TemporaryFile() as copy:
                file.seek(0)
                shutil.copyfileobj(file, copy)
                copy.truncate(found + _END_SIZE)
                yield ZipFile(copy)
            return
    yield ZipFile(file)


def _span(file: IO[bytes], member: ZipInfo) -> range:
    """Where a member's data lie."""
    file.seek(member.header_offset + _HEADER_SIZE - 4)
    start = member.header_offset + _HEADER_SIZE + sum(struct.unpack("<HH", file.read(4)))
    return range(start, start + member.compress_size)
