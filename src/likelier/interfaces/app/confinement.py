"""Keeps a job to its own folder, whatever an option, an analysis file or a script may name.

`ONLY_FOLDER` refuses a name that leads elsewhere, with advice. Behind it an audit hook (PEP 578)
stops any code that did not ask: it denies every other file, every program and the network, but for
what likelier itself is made of. Neither knows of any option, so that a new one is safe too.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from matplotlib.font_manager import fontManager

import likelier
from likelier.core.cache import cache_folders
from likelier.core.values import ONLY_FOLDER

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_WATCHED = ("open", "os.", "shutil.", "socket.", "subprocess.", "_winapi.Create")
_READING = ("os.listdir", "os.scandir", "os.walk", "os.add_dll_directory")
_CHANGING = ("os.mkdir", "os.rmdir", "os.remove", "os.rename", "os.chmod", "os.utime", "shutil.")
_HARMLESS = ("os.putenv", "os.unsetenv", "socket.gethostname")


class Confinement:
    """A hook cannot be removed, so this is for a process that does nothing but jobs."""

    def __init__(self) -> None:
        fonts = {Path(font.fname).parent for font in fontManager.ttflist}
        self._readable = _as_prefixes(*sys.path, *likelier.__path__, *fonts)
        self._writable = _as_prefixes(os.devnull, *cache_folders())
        self._own: tuple[str, ...] = ()
        sys.addaudithook(self._audit)

    @contextmanager
    def within(self, folder: Path) -> Iterator[None]:
        with chdir(folder):
            self._own, token = _as_prefixes(folder), ONLY_FOLDER.set(folder)
            try:
                yield
            finally:
                self._own = ()
                ONLY_FOLDER.reset(token)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._own or not event.startswith(_WATCHED) or event in _HARMLESS:
            return
        allowed = self._own + self._writable
        if event == "open":
            paths, allowed = arguments[:1], allowed + self._readable * (not arguments[2] & _WRITING)
        elif event in _READING:
            paths, allowed = arguments[:1], allowed + self._readable
        elif event.startswith(_CHANGING):
            paths = arguments
        else:
            raise PermissionError(errno.EACCES, f"the app does not allow {event}")
        named = (path for path in paths if isinstance(path, str | bytes | os.PathLike))
        if not all(path.startswith(allowed) for path in _as_prefixes(*named)):
            raise PermissionError(errno.EACCES, "the app uses only the files that you have added")


def _as_prefixes(*paths: Any) -> tuple[str, ...]:
    whole = (os.path.abspath(os.fsdecode(path)) for path in paths)  # noqa: PTH100 (no disk is read)
    return tuple(os.path.normcase(path) + os.sep for path in whole)
