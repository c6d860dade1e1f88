"""Compressed files, unpacked within the stated limit."""

import gzip
import io
import zipfile
import zlib

from likelier.core.errors import DataError
from likelier.data import limits

_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)


class Archive:
    """A zip file: a workbook, a Cochrane data package or a compressed table."""

    def __init__(self, data: bytes, source: str) -> None:
        self.source = source
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE as error:
            raise damaged(source, error) from None
        members = self._zip.infolist()
        _check_size(source, sum(member.file_size for member in members))
        # The Finder adds a shadow of each file under __MACOSX.
        self.names = [
            m.filename for m in members if not m.is_dir() and "__MACOSX" not in m.filename
        ]

    def size(self, name: str) -> int:
        """Its bytes when unpacked."""
        return self._zip.getinfo(name).file_size

    def read(self, name: str) -> bytes:
        try:
            with self._zip.open(name) as stream:
                return stream.read(self.size(name))
        except _DAMAGE as error:
            raise damaged(self.source, error) from None


def gunzip(data: bytes, source: str) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            # Seeking measures the contents without keeping them.
            size = stream.seek(limits.MAX_UNPACKED_BYTES + 1)
        _check_size(source, size)
        return gzip.decompress(data)
    except _DAMAGE as error:
        raise damaged(source, error) from None


def damaged(source: str, error: BaseException) -> DataError:
    return DataError(
        f"{source} is damaged, or protected by a password ({error}). "
        "Save it again from the program that made it."
    )


def _check_size(source: str, size: int) -> None:
    remedy = "Keep only what the analysis uses."
    limits.check_limit(source, size, limits.MAX_UNPACKED_BYTES, "bytes when unpacked", remedy)
