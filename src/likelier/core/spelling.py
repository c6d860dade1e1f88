"""Options named in a message, for each interface to spell in its own way.

A message holds `mention("missing", "drop")`. The command line shows that as `--missing drop`, and
Python as `missing="drop"`. Nothing below the interfaces writes a flag.
"""

import json
import re
from collections.abc import Callable

# Given an option's name, and its value as JSON holds it, or None.
Spelling = Callable[[str, object], str]

# Unicode keeps these noncharacters for a program's own use, so no user's text holds them.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_MENTION = re.compile(
    rf'{_OPEN}(\w+) (null|true|false|-?\d+(?:\.\d+)?(?:e[-+]\d+)?|"(?:[ !#-\[\]-~]|'
    rf'\\["\\bfnrt]|\\u[0-9a-f]{{4}})*"){_CLOSE}'
)


def mention(option: str, value: object = None) -> str:
    """An option, alone or with a value, to put in an error, a note or a section."""
    try:
        shown = json.dumps(value, allow_nan=False) if isinstance(value, int | float) else None
    except ValueError:
        shown = None
    shown = shown or json.dumps(None if value is None else str(value))
    return f"{_OPEN}{option} {shown}{_CLOSE}"


def mentions(text: str) -> list[tuple[str, object]]:
    """The options in a message, each with its value or None."""
    return [(match[1], json.loads(match[2])) for match in _MENTION.finditer(text)]


def mentioned(text: str) -> list[str]:
    """Their names alone."""
    return [name for name, _ in mentions(text)]


def as_flag(option: str, value: object = None) -> str:
    flag = "--" + option.replace("_", "-")
    if value is None or isinstance(value, bool):
        return flag
    needs_quotes = isinstance(value, str) and re.search(r"[\s()<>|&;*]|^$", value)
    return f'{flag} "{value}"' if needs_quotes else f"{flag} {value}"


def as_keyword(option: str, value: object = None) -> str:
    if value is None:
        return f"`{option}`"
    return f"{option}={json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value}"


def as_key(option: str, value: object = None) -> str:
    """As an analysis file has it."""
    return f"`{option}`" if value is None else f"{option} = {json.dumps(value, ensure_ascii=False)}"


def as_words(option: str, value: object = None) -> str:
    name = option.replace("_", " ")
    return f"the “{name}” option" if value is None or value is True else f"“{name}: {value}”"


def spelled(text: str, spelling: Spelling = as_flag) -> str:
    """The text as one interface shows it. A result's own text is the command line's."""
    if _OPEN not in text:
        return text
    return _MENTION.sub(lambda match: spelling(match[1], json.loads(match[2])), text)
