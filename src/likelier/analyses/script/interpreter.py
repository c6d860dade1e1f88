"""Carrying out a script's commands. Every file that it names goes through `expanded`."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partialmethod
from itertools import groupby
from pathlib import Path

import numpy as np

from likelier.analyses.jags import coda
from likelier.analyses.jags.fit import ModelFit, model_fit
from likelier.analyses.script.commands import Command, read_script
from likelier.analyses.script.monitors import KINDS, ScriptMonitor, advance, side_by_side
from likelier.analyses.script.options import ScriptRequest
from likelier.core.arrays import Floats
from likelier.core.errors import LikelierError, OptionError
from likelier.core.options import either
from likelier.core.values import expanded
from likelier.core.words import plural
from likelier.data.modeldata import read_inits, read_model_data
from likelier.data.modeldata.dumps import write_dump
from likelier.data.text import source_name
from likelier.engine.draws import Draws
from likelier.engine.graph.build import build_graph, read_model
from likelier.engine.graph.inputs import data_read
from likelier.engine.graph.ir import FlatGraph
from likelier.engine.graph.names import resolve
from likelier.engine.language.parser import parse
from likelier.engine.mcmc import Mcmc
from likelier.engine.monitors import DEVIANCE, PENALTY
from likelier.results.files import check_writable, write_text
from likelier.results.progress import Progress

MODULES = ("basemod", "bugs", "dic", "glm", "mix", "msm", "lecuyer")
ADAPT = 1000
MOST_CHAINS, MOST_NESTED = 1024, 20


class Interpreter:
    """A command such as `model in` is the method `_model_in`.

    `fits` summarise what was monitored, `written` are the files made, and `said` the remarks.
    """

    def __init__(self, request: ScriptRequest) -> None:
        self.fits: list[ModelFit] = []
        self.written: dict[str, None] = {}
        self.said: dict[str, None] = {}
        self._request, self._seed = request, request.seed
        self._folder, self._inputs, self._starts = Path(), list[Path](), list[Path]()
        self._data = read_model_data(None)
        self._depth, self._exited = 0, False
        self._monitors: list[ScriptMonitor] = []
        self._summarised: set[tuple[ScriptMonitor, int]] = set()
        self._model: tuple[str, str] | None = None  # its text, and the name of its file
        self._graph: FlatGraph | None = None
        self._mcmc: Mcmc | None = None
        self._inits: list[dict[str, Floats]] = []
        self._iteration = self._spare = 0

    def perform(self, script: str | Path) -> None:
        """The whole text is checked before its first command is carried out."""
        commands = read_script(script)
        self._inputs.append(Path(script))
        for command in commands:
            if self._exited:
                break
            method: Callable[[Command], None] = getattr(self, f"_{command.name.replace(' ', '_')}")
            try:
                method(command)
            except LikelierError as error:
                place = f"{command.span.source.name}, line {command.span.line}"
                error.message = f"{place} ({command.name}): {error.message}"
                raise

    def summarise(self, monitors: list[ScriptMonitor] | None = None) -> None:
        """A fit for each set of traces that cover the same iterations, unless they have one."""
        fresh = [
            each
            for each in (self._monitors if monitors is None else monitors)
            if each.kind == "trace" and each.count and (each, each.count) not in self._summarised
        ]
        self._summarised |= {(each, each.count) for each in fresh}
        fresh.sort(key=_schedule)
        for _, group in groupby(fresh, _schedule):
            draws = side_by_side([each.draws() for each in group])
            # A fit counts the iterations before its draws, which JAGS's numbers leave out.
            draws = replace(draws, start=max(draws.start - 1, ADAPT) + draws.thin)
            self.fits.append(model_fit(draws, self._compiled(), threads=self._running().threads))
            self.fits[-1].command = ""

    def _path(self, name: str) -> Path:
        """A script made on Windows has its backslashes read everywhere."""
        return expanded(self._folder / expanded(name.replace("\\", "/")))

    def _input(self, command: Command) -> Path:
        path = self._path(command.argument)
        beside = Path(str(command.span.source.name)).parent
        if not path.exists() and expanded(beside / path).is_file():
            raise OptionError(
                f"there is no {path} in the current folder, where JAGS would look for it too. "
                f"It is in {beside}: run the script from there."
            )
        return path.absolute() if str(path) == "-" else path  # never standard input

    def _write(self, path: Path, text: str, is_state: bool = False) -> None:
        """A job that is run again and again saves its state over its initial values."""
        check_writable(path, self._inputs if is_state else self._inputs + self._starts)
        write_text(path, text)
        self.written[str(path)] = None

    def _compiled(self) -> FlatGraph:
        if self._graph is None:
            raise OptionError("the model has not been compiled. Put `compile` before this line.")
        return self._graph

    def _running(self) -> Mcmc:
        self._compiled()
        if self._mcmc is None:
            raise OptionError("the chains have not started. Put `initialize` before this line.")
        return self._mcmc

    def _chain(self, command: Command) -> int:
        if (number := command.number("chain")) > len(self._inits):
            raise OptionError(f"there is no chain {number}: the model has {len(self._inits)}.")
        return number - 1

    def _model_in(self, command: Command) -> None:
        self._model_clear(command)
        self._inputs.append(path := self._input(command))
        self._model = read_model(path), source_name(path)
        parse(*self._model)

    def _model_clear(self, command: Command) -> None:
        self.summarise()
        self._model = self._graph = self._mcmc = None
        self._monitors, self._summarised, self._iteration = [], set(), 0

    def _data_in(self, command: Command) -> None:
        self._inputs.append(path := self._input(command))
        later = read_model_data(path)
        if again := [name for name in later if name in self._data and name not in later.implied]:
            self.said[f"{path} replaced the earlier values of {either(again, 'and')}."] = None
        if self._graph is not None:
            self.said[f"{path} came after `compile`, so it serves only a later model."] = None
        self._data = self._data.updated(later)

    def _data_clear(self, command: Command) -> None:
        self._data = read_model_data(None)

    def _compile(self, command: Command) -> None:
        if self._model is None or self._graph is not None:
            raise OptionError("there is no new model to compile. Put `model in` before this line.")
        if (chains := command.number("nchains")) > MOST_CHAINS:
            raise OptionError(f"there can be at most {MOST_CHAINS:,} chains.")
        text, name = self._model
        self._graph = build_graph(text, self._data, source=name, seed=self._seed)
        self._inits = [{} for _ in range(chains)]

    def _parameters_in(self, command: Command) -> None:
        self._compiled()
        if self._mcmc is not None:
            raise OptionError("the chains have started. Put this line before `initialize`.")
        self._starts.append(path := self._input(command))
        sets = read_inits(path)
        if len(sets) > 1:
            raise OptionError(f"{command.argument} has {len(sets)} sets of values: give it one.")
        chosen = [self._inits[self._chain(command)]] if command.options else self._inits
        for inits in chosen:
            inits.update(*sets)

    def _initialize(self, command: Command) -> None:
        if self._mcmc is not None:
            raise OptionError("the chains have started already. Leave this line out.")
        self._spare = ADAPT
        self._mcmc = Mcmc(
            self._compiled(),
            self._inits,
            adapt=ADAPT,
            seed=self._seed,
            method=self._request.method,
            threads=self._request.threads,
            progress=Progress,
        )

    def _update(self, command: Command) -> None:
        """The adaptation in `initialize` stands for the first iterations that nothing records."""
        mcmc, stop = self._running(), self._iteration + int(command.argument)
        if self._monitors:
            advance(mcmc, self._monitors, self._iteration, stop)
        else:
            mcmc.update(max(stop - self._iteration - self._spare, 0))
        self._spare = 0 if self._monitors else max(self._spare - (stop - self._iteration), 0)
        self._iteration = stop

    _adapt = _update

    def _monitor(self, command: Command) -> None:
        graph = self._compiled()
        node, kind = _node(command), command.options.get("type", "trace")
        if kind not in KINDS:
            raise OptionError(f"a monitor's type is {either(KINDS)}, and not {kind}.")
        if node in (DEVIANCE, PENALTY, "popt") and node not in graph.variables:
            if node == "popt" or kind != "trace":
                raise OptionError(
                    "of the dic module's monitors, only the traces of deviance and pD are offered. "
                    "To see each observation's part, use `likelier run` with leave-one-out."
                )
            names = [node]
        else:
            names = resolve(graph, node)[0]
        if not any((each.node, each.kind) == (node, kind) for each in self._monitors):
            start, thin = self._iteration + 1, command.number("thin")
            self._monitors.append(ScriptMonitor(node, kind, start, thin, names))

    def _monitor_clear(self, command: Command) -> None:
        kind = command.options.get("type", "trace")
        cleared = [each for each in self._named(command) if each.kind == kind]
        self._monitors = [each for each in self._monitors if each not in cleared]

    def _named(self, command: Command) -> list[ScriptMonitor]:
        found = [each for each in self._monitors if _node(command) in ("*", each.node)]
        if not found:
            what = "nothing is" if command.argument == "*" else f"{command.argument} is not"
            raise OptionError(f"{what} being monitored. Put `monitor` and `update` before this.")
        return found

    def _coda(self, command: Command) -> None:
        chosen, stem = self._named(command), command.options.get("stem", "CODA")
        if not (chosen := [each for each in chosen if each.count]):
            raise OptionError("nothing has been recorded. Put `update` between `monitor` and this.")
        start = str(self._path(f"{stem}x"))[:-1]  # a stem may end in a folder's slash
        traces = [each.draws() for each in chosen if each.kind == "trace"]
        pooled = [each for each in traces if _is_penalty(each.names[0], self._compiled())]
        if traces := [each for each in traces if each not in pooled]:
            self._write_traces(traces, coda.stem_paths(start, traces[0].chains))
        if pooled:
            mean = replace(pooled[0], values=pooled[0].values.mean(axis=0, keepdims=True))
            self._write_traces([mean], [Path(f"{start}{end}0.txt") for end in ("index", "chain")])
        if means := [each for each in chosen if each.kind != "trace"]:
            names = [name for each in means for name in each.names]
            for chain, row in enumerate(np.hstack([each.moments() for each in means]), 1):
                self._write(Path(f"{start}table{chain}.txt"), coda.table_text(names, row))
        self.summarise(chosen)

    def _write_traces(self, traces: list[Draws], paths: list[Path]) -> None:
        for path in paths:
            check_writable(path, self._inputs + self._starts)
        coda.write_coda(traces, paths)
        self.written |= dict.fromkeys(map(str, paths))

    def _parameters_to(self, command: Command) -> None:
        mcmc, chain = self._running(), self._chain(command)
        self._write(self._path(command.argument), write_dump(mcmc.state()[chain]), is_state=True)

    def _data_to(self, command: Command) -> None:
        recipe = (graph := self._compiled()).recipe
        assert recipe is not None
        used = {name: recipe.data[name] for name in data_read(graph)}
        self._write(self._path(command.argument), write_dump({**used, **recipe.computed}))

    def _samplers_to(self, command: Command) -> None:
        samplers = (each for each in self._running().samplers if each.name != "forward draw")
        rows = (f"{k}\t{s.name}\t{node}\n" for k, s in enumerate(samplers, 1) for node in s.nodes)
        self._write(self._path(command.argument), "".join(rows))

    def _load(self, command: Command) -> None:
        if command.argument not in MODULES:
            self.said[f"There is no module {command.argument}, so nothing was loaded."] = None

    def _say(self, remark: str, command: Command) -> None:
        self.said[remark] = None

    _unload = _list_modules = partialmethod(_say, f"Always loaded: {', '.join(MODULES)}.")
    _set_factory = _list_factories = partialmethod(
        _say, "likelier chooses its own samplers, and has no factories to list or set."
    )

    def _set_seed(self, command: Command) -> None:
        self._seed = int(command.argument)

    def _cd(self, command: Command) -> None:
        if not (folder := self._path(command.argument)).is_dir():
            raise OptionError(f"there is no folder {folder}.")
        self._folder = folder

    def _pwd(self, command: Command) -> None:
        self._say(f"The current folder is {self._folder.resolve()}.", command)

    def _dir(self, command: Command) -> None:
        names = sorted(path.name for path in self._path(".").iterdir())
        self._say(f"The folder holds {plural(len(names), 'file')}: {', '.join(names)}.", command)

    def _run(self, command: Command) -> None:
        if self._depth == MOST_NESTED:
            raise OptionError(f"scripts run each other more than {MOST_NESTED} deep.")
        self._depth += 1
        self.perform(self._input(command))
        self._depth -= 1

    def _exit(self, command: Command) -> None:
        self._exited = True


def _node(command: Command) -> str:
    return re.sub(r"\s", "", command.argument)


def _schedule(monitor: ScriptMonitor) -> tuple[int, int]:
    return monitor.start, monitor.thin


def _is_penalty(name: str, graph: FlatGraph) -> bool:
    return name == PENALTY and name not in graph.variables
