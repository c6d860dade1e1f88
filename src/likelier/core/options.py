"""Options, each declared once, and the checks that follow from their declarations.

An option is a field of an `Options` class: its name, its type, and an `option(...)` that gives the
rest. The flag, the keyword, the help and the reference page are all made from that, and its `Kind`
says what a form would show. Nothing here or in a declaration imports NumPy, so help is quick.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    ParamSpec,
    Self,
    TypeVar,
    dataclass_transform,
    get_args,
    get_origin,
)

from likelier.core.errors import OptionError
from likelier.core.spelling import as_keyword, mention, spelled
from likelier.core.values import (
    FROM_FILE,
    INPUT,
    KIND_OF_TYPE,
    NUMBERS,
    OBJECT,
    PRIOR,
    SWITCH,
    TEXT,
    FilePath,
    Kind,
    as_list,
    items_of,
    plain,
)

Part = TypeVar("Part", bound="Options")
P = ParamSpec("P")
R = TypeVar("R")


class Heading(StrEnum):
    """The groups of options that analyses share, in the order in which they are shown."""

    QUESTIONS = "Questions"
    PRIORS = "Priors"
    TESTS = "Tests and decisions"
    CASE_CONTROL = "Case-control studies"
    SAMPLING = "Sampling"
    OUTPUT = "Output"
    FIGURES = "Figures"
    READING = "Reading the file"
    WORKERS = "Many outcomes"


class Range(NamedTuple):
    """The numbers allowed. `ends` has a square bracket for each end that is one of them."""

    low: float
    high: float = math.inf
    ends: str = "[]"
    hint: str = ""

    def holds(self, value: float) -> bool:
        is_at_open_end = (value, self.ends[0]) == (self.low, "(") or (
            (value, self.ends[1]) == (self.high, ")")
        )
        return self.low <= value <= self.high and not is_at_open_end

    def __str__(self) -> str:
        low = f"{'above' if self.ends[0] == '(' else 'at least'} {self.low:,}"
        high = f" and {'below' if self.ends[1] == ')' else 'at most'} {self.high:,}"
        return low + (high if self.high < math.inf else "")


PROPORTION = Range(0, 1, "()", "A proportion of 30% is 0.3.")
POSITIVE = Range(0, ends="()")


class Saving(NamedTuple):
    """How an output is written: `write(result, request)`, to the files that `paths` names."""

    write: Callable[[Any, Any], object]
    suffixes: tuple[str, ...] = ()
    paths: Callable[[FilePath], Sequence[FilePath]] = lambda path: [path]
    check: Callable[[Any], None] = lambda request: None  # of its own, before the run


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Option:
    """One declaration.

    `usual` puts the default into words, where the analysis works it out. `needs` and `excludes`
    hold conditions, each an option's name ("test") or its name and a value ("model=random"): at
    least one that it needs must hold, and none that it excludes. It turns on the switch that it
    `implies`. An option may come by position, in Python or on the command line; there it takes
    `words` values at a time, and any `spare` ones that no argument takes.
    """

    help: str
    default: Any = None
    usual: str = ""
    metavar: str = ""
    heading: str = ""
    within: Range | None = None
    needs: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    implies: str = ""
    saving: Saving | None = None
    required: bool = False
    positional: bool = False
    flag: bool = True
    words: int = 1
    spare: bool = False
    aliases: tuple[str, ...] = ()
    # From the field's name and type.
    name: str = ""
    kind: Kind = OBJECT
    choices: tuple[str, ...] = ()

    def __get__(self, options: object, owner: type) -> Any:
        """What was given is in the instance's own dictionary, so only defaults come from here."""
        return self if options is None else self.default

    @property
    def is_input(self) -> bool:
        return self.kind.name == INPUT.name

    def files(self, value: Any) -> list[Any]:
        """What a value reads: an input's files (or counts, or data), or those that priors name."""
        if self.is_input:
            return as_list(value)
        found: list[Any] = []
        self.with_files(value, found.append)
        return found

    def with_files(self, value: Any, change: Callable[[Any], Any]) -> Any:
        """The value with each of its `files` changed."""
        if isinstance(value, list | tuple) and (self.is_input or self.kind.name == PRIOR.name):
            return [self.with_files(each, change) for each in value]
        if self.is_input:
            return change(value)
        is_prior = self.kind.name == PRIOR.name and isinstance(value, str)
        if named := is_prior and FROM_FILE.fullmatch(value):
            return f"{named['start']}{change(named['file'])}{named['end']}"
        return value

    @property
    def is_python_only(self) -> bool:
        return self.kind.name == OBJECT.name

    @property
    def placeholder(self) -> str:
        return self.metavar or "|".join(self.choices) or self.kind.metavar

    @property
    def shown_default(self) -> str:
        is_silent = self.default is None or self.kind is SWITCH
        return self.usual or ("" if is_silent else str(self.default))

    def read(self, given: Any) -> Any:
        """The value in its plain form, or an error that says what is wanted."""
        with suppress(TypeError, ValueError, OverflowError):
            value = self.kind.read(given)
            is_within = not self.within or all(map(self.within.holds, items_of(value)))
            if is_within and (not self.choices or value in self.choices):
                return value
        wanted = either(self.choices) or self.kind.wanted
        if self.within:
            wanted += f"{', each' if self.kind is NUMBERS else ','} {self.within}"
        hint = self.within.hint if self.within else ""
        shown = repr(given) if isinstance(plain(given), str | int | float) else _describe(given)
        message = f"{mention(self.name)} must be {wanted}, not {shown}. {hint}"
        raise self.kind.error(message.strip(), candidates=self.choices)


def by_heading(declared: Iterable[Option]) -> dict[str, list[Option]]:
    """An analysis's own options first, and the shared ones in one order everywhere."""
    groups: dict[str, list[Option]] = {}
    for each in declared:
        groups.setdefault(each.heading or "Options", []).append(each)
    rank = {"Options": -1} | {str(heading): place for place, heading in enumerate(Heading, 1)}
    return dict(sorted(groups.items(), key=lambda group: rank.get(group[0], 0)))


def _describe(value: object) -> str:
    is_short = isinstance(value, list | tuple) and len(value) <= 10
    return repr(value) if is_short else f"this {type(value).__name__}"


def either(words: Sequence[str], joint: str = "or") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def option(help: str, default: Any = None, **details: Any) -> Any:
    """Declare an option; `details` are the fields of `Option`."""
    return Option(help=help, default=default, **details)


def argument(help: str, *, kw_only: Literal[False], default: Any = ..., **details: Any) -> Any:
    """Declare what comes by position, and is required unless it has a default.

    `kw_only` is spelt out for mypy, which reads it only at the call.
    """
    details |= {"required": True} if default is ... else {"default": default}
    return Option(help=help, positional=True, flag=details.pop("flag", False), **details)


class _Amendment(dict[str, Any]):
    pass


def amended(**details: Any) -> Any:
    """An inherited option, with what differs in this analysis, such as when it applies."""
    return _Amendment(details)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(argument,))
class Options:
    """A set of options with their values, which are checked as it is made, and never change.

    Subclasses declare options, and inherit those that they share. None means "not given".
    """

    declared: ClassVar[Mapping[str, Option]] = {}

    def __init_subclass__(cls, heading: str = "") -> None:
        inherited: dict[str, Option] = {}
        for base in cls.__bases__:
            further = getattr(base, "declared", {})
            inherited |= {name: further[name] for name in further if name not in inherited}
        own, types = {}, inspect.get_annotations(cls)
        for name, value in vars(cls).items():
            if isinstance(value, _Amendment):
                own[name] = dataclasses.replace(inherited[name], **value)
            elif isinstance(value, Option):
                kind, choices = _kind_of(types[name])
                own[name] = dataclasses.replace(
                    value, name=name, kind=kind, choices=choices, heading=value.heading or heading
                )
        cls.declared = own | {name: inherited[name] for name in inherited if name not in own}
        for name, declaration in cls.declared.items():
            setattr(cls, name, declaration)

    def __init__(self, *arguments: Any, **given: Any) -> None:
        positions = [name for name, each in self.declared.items() if each.positional]
        by_position = dict(zip(positions, arguments, strict=False))
        if len(arguments) > len(positions) or by_position.keys() & given.keys():
            raise OptionError(
                f"Too many arguments: only {either(positions, 'and') or 'keywords'} may come first."
            )
        values = vars(self)
        # Arguments come first, however they were given.
        for name, value in (dict.fromkeys(positions) | by_position | given).items():
            declaration = self.declaration(name)
            if value is not None and not _is_unset(value := declaration.read(value), declaration):
                values[name] = value
        for name, declaration in self.declared.items():
            if declaration.required and name not in values:
                raise OptionError(f"Give {mention(name)}. {declaration.help}")
            if declaration.implies and name in values:
                values[declaration.implies] = True
        for name in values:
            self._check_applies(self.declared[name])

    @classmethod
    def declaration(cls, name: str) -> Option:
        if name not in cls.declared:
            from difflib import get_close_matches

            close = get_close_matches(name, cls.declared, n=1)
            hint = f" Did you mean {mention(close[0])}?" if close else ""
            raise OptionError(f"There is no option called {name} here.{hint}", candidates=close)
        return cls.declared[name]

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> Self:
        """From keywords that are mostly meant for something else, removing its own."""
        return cls(**{name: keywords.pop(name) for name in cls.declared if name in keywords})

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From those of the values that it declares, which have been checked already."""
        options = object.__new__(cls)
        vars(options).update({name: values[name] for name in values if name in cls.declared})
        return options

    @classmethod
    def that_apply(cls, shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        """The shared values that have something to do beside its `own`, which come first."""

        def trial(values: Mapping[str, Any]) -> "Options":
            return cls.of({n: v for n, v in values.items() if not _is_unset(v, cls.declared[n])})

        together = trial({**shared, **own})
        excluded = (
            condition for name in trial(own).stated for condition in cls.declared[name].excludes
        )
        overruled = {each.partition("=")[0] for each in excluded if together.holds(each)}
        rest = {name: value for name, value in shared.items() if name not in overruled}
        together = trial({**rest, **own})
        return {name: value for name, value in rest.items() if together.applies(name)}

    @property
    def stated(self) -> dict[str, Any]:
        """The values that were given, or implied by those that were."""
        return dict(vars(self))

    def has(self, name: str) -> bool:
        return name in vars(self)

    def part(self, group: type[Part]) -> Part:
        """Only the options of one of the groups that it inherits."""
        return group.of(vars(self))

    def replace(self, **changes: Any) -> Self:
        """The same but for these values, less the options that then no longer apply."""
        merged = self.stated | changes
        changed = self.of(
            {n: v for n, v in merged.items() if not _is_unset(v, self.declaration(n))}
        )
        # In a part of a request, what an option needs may be in another part.
        idle = {n for n in self.stated if self.applies(n) and not changed.applies(n)} - {*changes}
        return self.of({n: v for n, v in changed.stated.items() if n not in idle})

    def applies(self, name: str) -> bool:
        """Whether the other values leave this option anything to do."""
        declaration = self.declared[name]
        is_needed = not declaration.needs or any(map(self.holds, declaration.needs))
        return is_needed and not any(map(self.holds, declaration.excludes))

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """For options that only the data show to be idle. None is ever silently ignored."""
        for name in filter(self.has, names):
            raise OptionError(f"{mention(name)} {reason}")

    def holds(self, condition: str) -> bool:
        """One of those that an option `needs` or `excludes`."""
        name, _, value = condition.partition("=")
        return getattr(self, name, None) == value if value else self.has(name)

    def _check_applies(self, declaration: Option) -> None:
        if self.applies(declaration.name):
            return
        this = mention(declaration.name)
        if clashes := list(filter(self.holds, declaration.excludes)):
            raise OptionError(f"{this} does not go with {conditions(clashes)}; give only one.")
        raise OptionError(
            f"{this} applies only with {conditions(declaration.needs)}. "
            "Add what it needs, or leave it out."
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"options cannot be changed; use replace({name}=...)")

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({given})"


def _is_unset(value: Any, declaration: Option) -> bool:
    """False is a level that a column may have, so it is only a switch that it turns off."""
    if value is None or declaration.kind is SWITCH:
        return not value
    return declaration.kind.repeats and isinstance(value, list | tuple) and not value


def conditions(held: Sequence[str]) -> str:
    """An option's `needs` or `excludes`, in words."""
    pairs = (condition.partition("=") for condition in held)
    return either([mention(name, value or None) for name, _, value in pairs])


def _kind_of(annotation: Any) -> tuple[Kind, tuple[str, ...]]:
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0], ()
    if get_origin(annotation) is Literal:
        return TEXT, get_args(annotation)
    if get_args(annotation):  # X | None
        return _kind_of(get_args(annotation)[0])
    return KIND_OF_TYPE[annotation], ()


def takes(options: Callable[P, Part]) -> Callable[[Callable[[Part], R]], Callable[P, R]]:
    """Turn a function of an `Options` into one of its fields, as help and type checkers show."""

    def decorate(function: Callable[[Part], R]) -> Callable[P, R]:
        def called(*arguments: P.args, **given: P.kwargs) -> R:
            return function(options(*arguments, **given))

        declared = vars(options)["declared"].values()
        for name in ("__module__", "__name__", "__qualname__"):
            setattr(called, name, getattr(function, name))
        called.__doc__ = "\n".join([inspect.getdoc(function) or "", "", *_documented(declared)])
        vars(called)["__signature__"] = inspect.Signature(
            sorted(map(_parameter, declared), key=lambda parameter: parameter.kind),
            return_annotation=inspect.get_annotations(function).get("return"),
        )
        return called

    return decorate


def _parameter(declared: Option) -> inspect.Parameter:
    new = inspect.Parameter
    kind = new.POSITIONAL_OR_KEYWORD if declared.positional else new.KEYWORD_ONLY
    return new(declared.name, kind, default=new.empty if declared.required else declared.default)


def _documented(declared: Iterable[Option]) -> list[str]:
    lines = ["Parameters", "----------"]
    for each in declared:
        kind = either([f'"{choice}"' for choice in each.choices]) or each.kind.name
        repeats = ", or a list" if each.kind.repeats else ""
        default = f", default {each.shown_default}" if each.shown_default else ""
        lines += [
            f"{each.name} : {kind}{repeats}{default}",
            f"    {spelled(each.help, as_keyword)}",
        ]
    return lines
