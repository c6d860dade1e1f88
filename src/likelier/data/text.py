"""From a path, or standard input, to bytes and text."""

import math
import os
import sys
from pathlib import Path
from typing import IO, Any

from likelier.core.errors import DataError
from likelier.data import limits

File = str | os.PathLike[str] | IO[Any]
STANDARD_INPUT = "-"


def is_open_file(source: object) -> bool:
    """Not all are instances of `io.IOBase`: a temporary or an uploaded file may only wrap one."""
    return callable(getattr(source, "read", None))


def source_name(file: File) -> str:
    """What messages call the file."""
    if not isinstance(file, str | os.PathLike):
        return str(getattr(file, "name", "the file"))
    return "standard input" if file == STANDARD_INPUT else os.fspath(file)


def read_bytes(file: File, limit: int | None = None) -> bytes:
    """The contents of a file, or of standard input for "-", if no longer than `limit` bytes."""
    name = source_name(file)
    limit = limits.MAX_FILE_BYTES if limit is None else limit
    remedy = "Keep only what the analysis uses."
    try:
        if not isinstance(file, str | os.PathLike):
            content = file.read()
            data = content.encode() if isinstance(content, str) else content
        elif file == STANDARD_INPUT:
            data = sys.stdin.buffer.read(limit + 1)
        else:
            path = Path(file).expanduser()
            size = path.stat().st_size
            limits.check_limit(name, size, limit, "bytes", remedy)
            with path.open("rb") as stream:
                # A pipe reports no size.
                data = stream.read(size or limit + 1)
    except UnicodeError as error:
        raise DataError(f"Cannot read {name}: {error}. Open it in binary mode.") from None
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {name}: {reason}. Check the path.") from None
    limits.check_limit(name, len(data), limit, "bytes", remedy)
    return data


def decode(data: bytes, name: str) -> str:
    """Text from UTF-8, UTF-16 or Windows-1252 bytes, without a byte-order mark."""
    from charset_normalizer import from_bytes

    # Only the first of these that can decode all the bytes is wanted. Judged by how natural its
    # text looks, UTF-8 with a few symbols loses to Windows-1252; so that test gets one character.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise DataError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def read_text(path: str | os.PathLike[str], limit: int | None = None) -> str:
    """The text of a file, or of standard input for "-". Line endings are left as they are."""
    return decode(read_bytes(path, limit), source_name(path))
