"""The steps that every run of an analysis goes through, whichever interface asked for it."""

from collections.abc import Callable, Iterable
from functools import update_wrapper, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from likelier.core.errors import Interrupted
from likelier.core.options import Options, takes
from likelier.core.requests import Request, python_call, recorded
from likelier.results.figure_options import StudyForestOptions
from likelier.results.outputs import OutputOptions, check_outputs, write_outputs

if TYPE_CHECKING:
    from likelier.results.result import Result

P = ParamSpec("P")
Asked = TypeVar("Asked", bound=Request)
R = TypeVar("R", bound="Result")


def analysis(request: Callable[P, Asked]) -> Callable[[Callable[[Asked], R]], Callable[P, R]]:
    """Turn a function of a request into the public one, whose keywords are the options."""

    def decorate(analyse: Callable[[Asked], R]) -> Callable[P, R]:
        public = takes(request)(update_wrapper(lambda asked: perform(analyse, asked), analyse))
        vars(public)["analyse"] = analyse
        return public

    return decorate


class _AnyOutputs(StudyForestOptions, OutputOptions):
    """Those of whichever analysis is repeated."""


def repeats_an_analysis(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that passes its keywords on to an analysis, and saves only the whole."""

    @wraps(function)
    def public(*arguments: P.args, **keywords: P.kwargs) -> R:
        outputs = _AnyOutputs.take(keywords)
        named = {name: value for name, value in keywords.items() if name != "executor"}

        def record(result: R) -> None:
            result.command = python_call(function.__name__, arguments, named)

        inputs = [*arguments, *keywords.values()]
        return perform(lambda _: function(*arguments, **keywords), outputs, record, inputs)

    return public


def perform(
    analyse: Callable[[Any], R],
    request: Options,
    show: Callable[[R], None] = lambda result: None,
    further_inputs: Iterable[object] = (),
) -> R:
    """Check the outputs, analyse, and deliver the result: even a partial one, after Ctrl-C."""

    def deliver(result: R) -> R:
        if isinstance(request, Request):
            result.request = recorded(request)
            result.command = result.request.python(analyse.__name__)
        try:
            show(result)
        finally:
            write_outputs(request, result)
        return result

    check_outputs(request, further_inputs)
    try:
        return deliver(analyse(request))
    except Interrupted as interruption:
        if isinstance(request, Request):  # one of many repeats is no result of the whole
            deliver(interruption.result)
        raise
