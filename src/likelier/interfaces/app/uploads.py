"""The files that the browser has sent.

Each is a temporary file without a name, which the system removes however the server ends. A job
gets copies under the user's own names, so that those are all that a result or a message knows.
"""

import re
import secrets
import shutil
import tempfile
import threading
from collections.abc import AsyncIterable, Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from likelier.core.errors import DataError

MOST_FILES = 200  # the last used; macOS lets a process have 256 open
# A path, a hidden file such as libraries keep their settings in, or one of Windows's devices.
_NOT_PLAIN = re.compile(
    r'[/\\:*?"<>|\x00-\x1f]|^\.|[. ]$|^(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[\d¹²³]) *(\.|$)',
    re.IGNORECASE,
)


class Uploads:
    def __init__(self) -> None:
        self._files: dict[str, IO[bytes]] = {}
        self._copying = threading.Lock()

    async def add(self, content: AsyncIterable[bytes]) -> str:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (open for as long as it is kept)
        async for chunk in content:
            file.write(chunk)
        self._files[key := secrets.token_hex(16)] = file
        if len(self._files) > MOST_FILES:
            del self._files[next(iter(self._files))]
        return key

    def placer(self, wanted: Sequence[Mapping[str, str]]) -> Callable[[Path], None]:
        """What puts these in a folder. Each has a `name`, and an upload's `id` or else `text`."""
        contents = {_plain_name(each["name"]): self._content(each) for each in wanted}
        if len({name.casefold() for name in contents}) < len(wanted):
            raise DataError("Two of the files have the same name. Remove one, or rename it.")

        def place(folder: Path) -> None:
            for name, content in contents.items():
                with (folder / name).open("xb") as copy:
                    if isinstance(content, bytes):
                        copy.write(content)
                        continue
                    with self._copying:
                        content.seek(0)
                        shutil.copyfileobj(content, copy)

        return place

    def _content(self, wanted: Mapping[str, str]) -> IO[bytes] | bytes:
        if "text" in wanted:
            return wanted["text"].encode(errors="replace")
        if (key := wanted.get("id", "")) not in self._files:
            raise DataError(f"Choose the file {wanted['name']}: likelier does not have it yet.")
        self._files[key] = self._files.pop(key)
        return self._files[key]


def _plain_name(name: str) -> str:
    """Windows's rules hold everywhere, so that a saved analysis opens anywhere."""
    if _NOT_PLAIN.search(name) or not 0 < len(name.encode(errors="replace")) <= 255:
        raise DataError(f"A file cannot be called {name!r} here. Rename it.")
    return name
