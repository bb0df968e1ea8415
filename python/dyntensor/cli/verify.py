"""Checks a model's results against ONNX Runtime's, or against those of another model."""

from __future__ import annotations

import argparse
import functools
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dyntensor.cli.compare import Difference, Run, Tolerance, compare_outputs
from dyntensor.cli.console import ExitCode, UsageError, print_json, print_table, print_text, require
from dyntensor.cli.data import Inputs, describe_inputs
from dyntensor.cli.models import (
    add_model_arguments,
    get_limits,
    get_options,
    is_library,
    open_model,
)
from dyntensor.cli.peer import open_onnxruntime
from dyntensor.cli.samples import add_sample_arguments, get_input_sets
from dyntensor.compiler import build
from dyntensor.errors import CompileError, RunError
from dyntensor.model import Model
from dyntensor.options import Options
from dyntensor.progress import show_progress
from dyntensor.source import Source

_PEER = "onnxruntime"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, is_run=True)
    add_sample_arguments(parser, sizes="1,7,32,64")
    add = parser.add_argument
    add("--against", default=_PEER, metavar="MODEL", help="a model that should mean the same")
    add("--rtol", type=float, default=1e-3, help="relative tolerance (default 1e-3)")
    add("--atol", type=float, default=1e-4, help="absolute tolerance (default 1e-4)")
    add("--no-search", action="store_true", help="do not look for the node and the pass at fault")


@dataclass
class _Trial:
    """The outcome for one set of inputs: "same", "different" or "refused"."""

    inputs: str
    outcome: str
    note: str = ""
    outputs: dict[str, Difference] = field(default_factory=dict)


def _pair_names(own: list[str], other: list[str], side: str) -> dict[str, str]:
    """Maps a model's names to another's: those that both have, and then the rest in order."""
    if len(own) != len(other):
        raise UsageError(f"one model has the {side} {own}, but the other has {other}")
    spare = (name for name in other if name not in own)
    return {name: name if name in other else next(spare) for name in own}


class _Verifier:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._options, self._limits = get_options(args), get_limits(args)
        self._tolerance = Tolerance(args.rtol, args.atol)
        self._other = None if args.against == _PEER else Path(args.against)
        self.model = open_model(args.model, self._options, self._limits)
        self._reference = self._open_other(self._other) if self._other else self._peer(args.model)

    def _get_run(self, model: Model) -> Run:
        return functools.partial(model.run, timeout=self._args.timeout)

    def _peer(self, model: Path | bytes) -> Run:
        constants = self.model.constants
        return open_onnxruntime(model, self.model.threads, constants, optimise=False)

    def _own(self, model: bytes) -> Run:
        return self._get_run(build(Source(model), self._options, self._load))

    def _load(self, library: Path) -> Model:
        return Model(library, self._limits)

    def _get_other_options(self) -> Options:
        """The other model is the reference, so the user's passes leave it alone."""
        return Options(libraries=self._options.libraries)

    def _adapt(self, other: Model) -> Run:
        """Lets the other model take this one's inputs, whatever it calls them."""
        constants = self.model.constants
        own = [info.name for info in self.model.inputs] + list(constants)
        names = _pair_names(own, [info.name for info in other.inputs], "inputs")
        run = self._get_run(other)
        return lambda inputs: run({names.get(k, k): v for k, v in (constants | inputs).items()})

    def _open_other(self, path: Path) -> Run:
        other = open_model(path, self._get_other_options(), self._limits)
        own, theirs = ([info.name for info in model.outputs] for model in (self.model, other))
        names, run = _pair_names(own, theirs, "outputs"), self._adapt(other)

        def run_renamed(inputs: Inputs) -> dict[str, Any]:
            outputs = run(inputs)
            return {name: outputs[their_name] for name, their_name in names.items()}

        return run_renamed

    def check(self, inputs: Inputs, model: Model) -> _Trial:
        title = describe_inputs(inputs)
        got, want = _attempt(self._get_run(model), inputs), _attempt(self._reference, inputs)
        if isinstance(got, RunError):
            if isinstance(want, RunError):
                return _Trial(title, "refused", f"both refuse these inputs: {got}")
            return _Trial(title, "different", f"only the reference takes these inputs: {got}")
        if isinstance(want, RunError):
            outcome = "different" if self._other else "refused"
            return _Trial(title, outcome, f"the reference refuses these inputs: {want}")
        outputs = compare_outputs(got, want, self._tolerance)
        is_different = any(difference.problem for difference in outputs.values())
        return _Trial(title, "different" if is_different else "same", outputs=outputs)

    def search(self, inputs: Inputs) -> dict[str, str]:
        """Returns what can be found out of the cause of a difference on these inputs."""
        require("onnx", "finding the cause of a difference")
        cause: dict[str, str] = {}
        with show_progress("verify") as progress:
            for subject, find in ("node", self._find_node), ("pass", self._find_pass):
                progress(f"looking for the {subject} at fault")
                try:
                    cause |= find(inputs)
                except (CompileError, RunError) as error:
                    cause[subject] = f"unknown, since the search failed: {error}"
        return cause

    def _find_node(self, inputs: Inputs) -> dict[str, str]:
        from dyntensor.cli.blame import Blame, Graph  # noqa: PLC0415 - it needs `onnx`.

        paths = [self._args.model, *filter(None, [self._other])]
        if any(is_library(path) or Source(path).is_mlir for path in paths):
            return {}

        def open_other(model: bytes) -> Run:
            return self._adapt(build(Source(model), self._get_other_options(), self._load))

        graph, *others = map(Graph, paths)
        reference = open_other if others else self._peer
        value = Blame(graph, self._own, reference, inputs, self._tolerance).find_value(*others)
        return {"node": graph.describe(value), "value": value} if value else {}

    def _find_pass(self, inputs: Inputs) -> dict[str, str]:
        from dyntensor.cli.blame import find_pass  # noqa: PLC0415 - it needs `onnx`.

        if self._other and not self._options.passes:
            return {}
        culprit = find_pass(
            Source(self._args.model),
            self._options,
            self._limits,
            lambda model: self.check(inputs, model).outcome == "different",
        )
        return {"pass": culprit or "none; the difference is there without any optional pass"}


def _attempt(run: Run, inputs: Inputs) -> dict[str, Any] | RunError:
    try:
        return run(inputs)
    except RunError as error:
        return error


def _print_trial(trial: _Trial) -> None:
    print_text(trial.inputs + (f"\n  {trial.note}" if trial.note else ""))
    rows = [
        (
            name,
            "" if output.largest_error is None else f"largest error {output.largest_error:.3g}",
            f"DIFFERS: {output.problem}" if output.problem else "ok",
        )
        for name, output in trial.outputs.items()
    ]
    print_table(rows, "<<<", indent=2)


def execute(args: argparse.Namespace) -> ExitCode:
    if not (args.rtol >= 0 and args.atol >= 0):
        raise UsageError("the tolerances must be 0 or more")
    verifier = _Verifier(args)
    sets = get_input_sets(args, verifier.model)
    trials = []
    for inputs in sets:
        trials.append(verifier.check(inputs, verifier.model))
        if not args.json:
            _print_trial(trials[-1])
    outcomes = [trial.outcome for trial in trials]
    if set(outcomes) == {"refused"}:
        raise RunError(
            f"nothing was compared ({trials[-1].note}); give inputs, or their shapes with --sample"
        )
    is_same = "different" not in outcomes
    # Rounding that the user asked for is no fault of a node or a pass.
    skip_search = is_same or args.no_search or get_options(args).precision != "f32"
    cause = {} if skip_search else verifier.search(sets[outcomes.index("different")])
    if args.json:
        report = {"same": is_same, "against": args.against, "cause": cause}
        print_json(report | {"trials": [asdict(trial) for trial in trials]})
    elif is_same:
        print_text(f"Same as {args.against} on {outcomes.count('same')} of {len(sets)} input sets")
    else:
        count = outcomes.count("different")
        print_text(f"Different from {args.against} on {count} of {len(sets)} input sets")
        titles = {"node": "First node that differs", "pass": "First pass that brings it in"}
        print_table([(f"{titles[key]}:", cause[key]) for key in titles if key in cause], "<<")
    return ExitCode.SUCCESS if is_same else ExitCode.DIFFERENT
