"""Compiled code, kept on disk between runs.

An entry is named after a hash of all that went into it, so an edit or an upgrade can never meet
stale code. Nothing is written where the package is installed.
"""

import hashlib
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "LIKELIER_CACHE"

_DIGITS = 24
_KEPT_SECONDS = 30 * 24 * 3600


def cache_key(name: str, ingredients: str) -> str:
    """The file name of one version of an entry."""
    return f"{re.sub(r'[^A-Za-z0-9_]', '-', name)}-{digest(ingredients.encode())}"


def read_cached(key: str) -> bytes | None:
    """The entry, unless it is absent, damaged, or half written by another process."""
    for folder in cache_folders():
        with suppress(OSError):
            checksum, _, code = (folder / key).read_bytes().partition(b"\n")
            if checksum == digest(code).encode():
                return code
    return None


def write_cached(key: str, code: bytes) -> None:
    """Keep an entry if the disk allows: the run does not depend on it."""
    folder = cache_folders()[-1]
    with suppress(OSError):
        (folder / key).write_bytes(digest(code).encode() + b"\n" + code)
        _forget_old_versions(folder, key)


def cache_folders() -> list[Path]:
    """The user's cache folder and, if that cannot be written, a private temporary one."""
    chosen = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("likelier", appauthor=False))
    with suppress(OSError):
        chosen.mkdir(parents=True, exist_ok=True)
    if (chosen.is_dir() and os.access(chosen, os.W_OK)) or os.name != "posix":
        return [chosen]
    import tempfile

    with suppress(OSError):
        spare = Path(tempfile.gettempdir()) / f"likelier-{os.getuid()}"
        spare.mkdir(mode=0o700, exist_ok=True)
        status = spare.lstat()
        # Whoever can write to the cache can run code as this user.
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return [chosen, spare]
    return [chosen]


def _forget_old_versions(folder: Path, key: str) -> None:
    """Recent ones stay, since another environment or computer may share the folder."""
    for version in folder.glob(key[:-_DIGITS] + "[0-9a-f]" * _DIGITS):
        if time.time() - version.stat().st_mtime > _KEPT_SECONDS:
            version.unlink()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]
