"""A cursor over the text of an R dump or a WinBUGS data file."""

import re

from likelier.core.errors import DataError

_BLANK = re.compile(r"(?:[\s;]+|#[^\n]*)*+")
_NEXT_WORD = re.compile(r"[\w.]{1,30}|.", re.DOTALL)


class Scanner:
    """Reads by regular expression, passing over spaces and comments."""

    def __init__(self, text: str, name: str) -> None:
        self.text = re.sub(r"\r\n?", "\n", text)
        self.name = name
        self.position = 0
        self._skip()

    @property
    def finished(self) -> bool:
        return self.position == len(self.text)

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.position)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.move_to(match.end())
        return match

    def accept(self, literal: str) -> bool:
        found = self.text.startswith(literal, self.position)
        if found:
            self.move_to(self.position + len(literal))
        return found

    def move_to(self, position: int) -> None:
        self.position = position
        self._skip()

    def error(self, message: str, position: int | None = None) -> DataError:
        line = self.text.count("\n", 0, self.position if position is None else position) + 1
        return DataError(f"{self.name}, line {line}: {message}")

    def expected(self, what: str) -> DataError:
        word = self.peek(_NEXT_WORD)
        return self.error(f"expected {what}, but {f'found {word[0]!r}' if word else 'it ends'}.")

    def _skip(self) -> None:
        if blank := self.peek(_BLANK):
            self.position = blank.end()
