"""From a path, or standard input, to bytes and text."""

import os
import sys
from pathlib import Path

from likelier.core.errors import DataError
from likelier.tables import limits

STANDARD_INPUT = "-"


def source_name(path: str | os.PathLike[str]) -> str:
    """What messages call the file."""
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)


def read_bytes(path: str | os.PathLike[str], limit: int | None = None) -> bytes:
    """The contents of a file, or of standard input for "-", if no longer than `limit` bytes."""
    name = source_name(path)
    limit = limits.MAX_FILE_BYTES if limit is None else limit
    remedy = "Keep only what the analysis uses."
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(limit + 1)
        else:
            file = Path(path).expanduser()
            size = file.stat().st_size
            limits.check_limit(name, size, limit, "bytes", remedy)
            with file.open("rb") as stream:
                # A pipe reports no size.
                data = stream.read(size or limit + 1)
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {name}: {reason}. Check the path.") from None
    limits.check_limit(name, len(data), limit, "bytes", remedy)
    return data


def decode(data: bytes, name: str) -> str:
    """Text from UTF-8, UTF-16 or Windows-1252 bytes, without a byte-order mark."""
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    # Nearly any bytes are valid Windows-1252, so it ranks last.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise DataError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def read_text(path: str | os.PathLike[str], limit: int | None = None) -> str:
    """The text of a file, or of standard input for "-". Line endings are left as they are."""
    return decode(read_bytes(path, limit), source_name(path))
