"""From a path, or standard input, to bytes and text."""

import codecs
import os
import re
import sys
from itertools import islice
from typing import IO, Any, NamedTuple

from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.values import expanded
from likelier.core.words import listed
from likelier.data import limits
from likelier.data.cells import quoted

File = str | os.PathLike[str] | IO[Any]
STANDARD_INPUT = "-"
_BEYOND_ASCII = re.compile(r"(?<![A-Za-z])[A-Za-z]*+[^\0-\x7f](?:[A-Za-z]|[^\0-\x7f])*+")


class FileText(NamedTuple):
    """The contents of a file that is text, and what there is to say of its encoding."""

    text: str
    notes: tuple[Note, ...]


def is_file(source: object) -> bool:
    """A path or an open file. A temporary or an uploaded file may only wrap an `io.IOBase`."""
    return isinstance(source, str | os.PathLike) or callable(getattr(source, "read", None))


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
            path = expanded(file)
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


def text_in(data: bytes, name: str, encoding: str | None = None) -> FileText:
    """The text without its byte-order mark, and a note that names any encoding but UTF-8."""
    remedy = f"Name its encoding with {mention('encoding')}, or save it as UTF-8."
    if encoding is None and data.isascii():  # It is the same in all, and chardet is slow to load.
        return FileText(data.decode(), ())
    used = encoding or _detected_encoding(data)
    if used is None:
        raise DataError(f"{name} does not seem to be text. {remedy}")
    try:
        text = data.decode(codec_name(used)).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(f"{name}, line {line}, is not text in {used}. {remedy}") from None
    return FileText(text, encoding_notes(name, used, text, stated=encoding is not None))


def _detected_encoding(data: bytes) -> str | None:
    import chardet

    era = (
        chardet.EncodingEra.MODERN_WEB
    )  # Windows's code pages, but not those of DOS or mainframes.
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data), prefer_superset=True)
    return found["encoding"]


def codec_name(encoding: str) -> str:
    """Python's name for an encoding of text."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise OptionError(
            f"{mention('encoding', encoding)} is not known. "
            "Give a name such as utf-8, windows-1252, windows-1251, gbk or shift-jis."
        ) from None
    return codecs.lookup(encoding).name


def encoding_notes(name: str, encoding: str, text: str, stated: bool) -> tuple[Note, ...]:
    """An encoding other than UTF-8, with some words by which the reader can judge it."""
    if codec_name(encoding).startswith("utf-8"):
        return ()
    message = f"{name} was read as {encoding} text."
    if not stated and not text.isascii():
        words = dict.fromkeys(quoted(word[0]) for word in islice(_BEYOND_ASCII.finditer(text), 50))
        message += (
            f" If {listed(list(words)[:3])} should read otherwise, "
            f"name the right encoding with {mention('encoding')}."
        )
    return (Note("encoding", message),)


def read_text(path: str | os.PathLike[str], limit: int | None = None) -> str:
    """The text of a model, whose words are ASCII. Line endings are left as they are."""
    return text_in(read_bytes(path, limit), source_name(path)).text
