"""Changes to the training program that would cut its traffic or its ps's work, and their gain."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from simulator.config.scenario import Scenario
from simulator.config.settings import key_part
from simulator.engines.result import Result
from simulator.findings.changes import (
    Change,
    ChangeDedup,
    ChangeFloat16,
    ChangeFrozenWeights,
    ChangeGains,
    ChangeMoreShards,
    ChangePadding,
    ChangeRepeatedReads,
    ChangeStepsPerExecution,
    ChangeTableRewrites,
    ChangeTogether,
    ChangeWholeTable,
    FrozenWeights,
    RepeatedReads,
    VariableChange,
    WholeTable,
)
from simulator.findings.finding import Finding
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.model.variable import VariableSpec
from simulator.parsing.keys import keys_of
from simulator.placement.cuts import is_guarded
from simulator.placement.place import what_if
from simulator.placement.placement import Placement
from simulator.placement.saving import pinned_scenario
from simulator.step.usage import Usages, is_replicated
from simulator.studies.study import with_more_shards
from simulator.studies.trial import NOISE, Trial, gain_of, has_link_rates, trial_of

_COUNTER = "Variable", (), "int64"
_MIN_REPEATS = 0.02
"""The share of a table's ids that must be repeats, for making them unique to be worth a line."""

_Rewrite = Callable[[VariableSpec, Scenario], VariableSpec | None]
"""Returns the variable as the changed program has it, or None if the change is not for it."""


def _rows_only(variable: VariableSpec, _: Scenario) -> VariableSpec | None:
    lookup = variable.lookup
    if not lookup:
        return None
    is_pushed_whole = lookup.gradient == "dense" and variable.pushes
    if not (variable.pulls or lookup.gather == "worker" or is_pushed_whole):
        return None
    return replace(variable, reads=0, lookup=replace(lookup, gather="ps", gradient="sparse"))


def _read_once(variable: VariableSpec, scenario: Scenario) -> VariableSpec | None:
    is_pulled = not (variable.lookup or is_replicated(scenario, variable))
    return replace(variable, reads=1) if is_pulled and variable.pulls > 1 else None


def _kept_on_workers(variable: VariableSpec, scenario: Scenario) -> VariableSpec | None:
    is_pulled = not (variable.lookup or is_replicated(scenario, variable))
    is_frozen = variable.pulls and not variable.pushes and variable.role == "weight"
    return replace(variable, reads=0) if is_pulled and is_frozen else None


def _row_updates(variable: VariableSpec, scenario: Scenario) -> VariableSpec | None:
    """The legacy form of the same rule if that will do. TensorFlow has no such form of Adam."""
    optimizer, lookup = scenario.optimizer_of(variable), variable.lookup
    is_sparse = lookup and lookup.gradient == "sparse" and variable.trainable
    if not (is_sparse and optimizer.rewrites_whole_table):
        return None
    legacy = scenario.rules.optimizer(OptimizerSpec(optimizer.name))
    adagrad = OptimizerSpec("adagrad", api=optimizer.api)
    return replace(variable, optimizer=adagrad if legacy.rewrites_whole_table else legacy)


def _unique_ids(variable: VariableSpec, _: Scenario) -> VariableSpec | None:
    lookup = variable.lookup
    if not lookup or lookup.dedup is True or lookup.gather == "worker":
        return None
    (distinct,) = lookup.expected_rows(variable.shape[0], 1, unique=True)
    has_repeats = distinct < lookup.ids * (1 - _MIN_REPEATS)
    return replace(variable, lookup=replace(lookup, dedup=True)) if has_repeats else None


def _no_padding(variable: VariableSpec, _: Scenario) -> VariableSpec | None:
    lookup = variable.lookup
    if not (lookup and lookup.summary) or (row := lookup.padding_row()) is None:
        return None
    summary = lookup.summary.without(row)
    ids = max(round(lookup.ids * summary.ids / lookup.summary.ids), 1)
    return replace(variable, lookup=replace(lookup, summary=summary, ids=ids, ids_per_example=None))


_EDITS: dict[str, tuple[_Rewrite, type[VariableChange]]] = {
    "whole_table": (_rows_only, ChangeWholeTable),
    "repeated_reads": (_read_once, ChangeRepeatedReads),
    "frozen_weights": (_kept_on_workers, ChangeFrozenWeights),
    "table_rewrites": (_row_updates, ChangeTableRewrites),
    "dedup": (_unique_ids, ChangeDedup),
    "padding": (_no_padding, ChangePadding),
}
_CODES = *_EDITS, "float16", "steps_per_execution"
_STEPS_PER_EXECUTION = 20


class Edit(NamedTuple):
    advice: Change
    settings: dict[str, Any]
    """The `--set` keys and values that describe the edited program."""


def has_steps_per_execution(scenario: Scenario) -> bool:
    """Whether a coordinator hands out the steps, from Keras's `fit` or a loop that groups them.

    A typed config is taken for `fit`. A captured one shows it: every Keras model makes three
    unnamed counters, for training, testing and predicting, and only `fit` advances the first.
    """
    workload, variables = scenario.workload, scenario.model.variables
    if scenario.rules.builds_graph or workload.architecture != "ps":
        return False
    pushes = [v.pushes if (v.name, v.shape, v.dtype) == _COUNTER else None for v in variables]
    is_fit = (1, 0, 0) in zip(pushes, pushes[1:], pushes[2:], strict=False)
    return is_fit or workload.steps_per_execution > 1 or not workload.timed_on


def edits_of(placement: Placement) -> dict[str, Edit]:
    """The edits to the model's code that apply and might gain, by code."""
    scenario, edits = placement.scenario, {}
    for code in _worth_trying(placement):
        if code in _EDITS and (edited := _edited(code, scenario)):
            edits[code] = Edit(_advice(code, scenario), _overrides(scenario, edited))
    if not scenario.workload.wire_dtype:
        edits["float16"] = Edit(_advice("float16", scenario), {"workload.wire_dtype": "float16"})
    finer = {n: v for n, v in with_more_shards(placement).items() if not is_guarded(v, scenario)}
    if finer:
        advice = ChangeMoreShards([each.name for each in finer.values()])
        edits["more_shards"] = Edit(advice, _overrides(scenario, finer))
    return edits


def _worth_trying(placement: Placement) -> list[str]:
    """Any model has a few frozen weights, and trying a change takes as long as a prediction."""
    slight = {RepeatedReads.code, FrozenWeights.code}
    slight -= {each.code for each in waste_warnings(placement)}
    return [code for code in _CODES if code not in slight]


def _overrides(scenario: Scenario, edited: Mapping[int, VariableSpec]) -> dict[str, Any]:
    def differences(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any]]:
        for name, key in keys_of(type(new)).items():
            before, after = getattr(old, key.field), getattr(new, key.field)
            if name == "lookup" and before != after:
                yield from differences(before, after, f"{path}.lookup")
            elif before != after and after is not None:
                yield f"{path}.{name}", key.write(after)

    return {
        key: value
        for position, new in edited.items()
        for key, value in differences(
            scenario.model.variables[position], new, f"model.overrides.{key_part(new.name)}"
        )
    }


@dataclass(frozen=True, eq=False)
class ProgramChange:
    """A change that no placement can make, tried on top of one."""

    code: str
    advice: Change
    trial: Trial
    baseline: Trial

    @property
    def speedup(self) -> float | None:
        """Over the baseline; None without link rates."""
        return self.baseline.slowness / self.trial.slowness if self.trial.predicted else None

    @property
    def traffic_saved(self) -> float:
        """As a share of the busiest holder's."""
        before = self.baseline.traffic_bytes
        return 1 - self.trial.traffic_bytes / before if before else 0.0

    @property
    def is_worthwhile(self) -> bool:
        """Without link rates, traffic is all that there is to go by."""
        if self.trial.predicted:
            return self.trial.beats(self.baseline) or self.trial.fits > self.baseline.fits
        return self.traffic_saved >= NOISE

    def to_dict(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "label": self.advice.label,
            "needs_program_change": True,
            "how": self.advice.message,
            "variables": list(self.advice.names) if isinstance(self.advice, VariableChange) else [],
            "baseline": self.baseline.label,
            "fits": self.trial.fits,
            "step_s": self.trial.step_s,
            "speedup": self.speedup,
            "speedup_range": self.speedup and list(self.trial.speedup_range(self.baseline)),
            "traffic_bytes": self.trial.traffic_bytes,
            "traffic_saved": self.traffic_saved,
        }


def program_changes(baseline: Placement | Result | Trial) -> tuple[ProgramChange, ...]:
    """Those that gain, the best first, and then all of them together if that gains more.

    Each is placed again by the same strategy, and predicted if the links have rates.
    """
    if isinstance(baseline, Placement):
        baseline = trial_of("today", baseline, predicts=has_link_rates(baseline.scenario))
    elif isinstance(baseline, Result):
        baseline = Trial("today", baseline.placement, baseline)
    if baseline.fits and not _has_room(baseline):
        return ()
    tried = (_tried(baseline, code) for code in _worth_trying(baseline.placement))
    changes = [each for each in tried if each and each.is_worthwhile]
    together = changes[1:] and _tried(baseline, *(each.code for each in changes))
    changes.sort(key=lambda change: change.trial.slowness)
    return (*changes, *([together] if together and together.trial.beats(changes[0].trial) else []))


def _has_room(row: Trial) -> bool:
    """Says whether a sure gain is possible. No change here shortens compute."""
    if not (row.predicted and row.pace_s):
        return True
    scenario = row.placement.scenario
    compute_s = scenario.workload.compute_s * min(task.slowdown for task in scenario.workers)
    return row.pace_s > compute_s * row.speedup_range(row)[1]


def waste_warnings(placement: Placement) -> Iterator[Finding]:
    """Names what a program sends without its author meaning to, if that is much."""
    scenario, usages = placement.scenario, Usages(placement.scenario)
    total_bytes = sum(load.traffic_bytes for load in placement.server_loads) / len(scenario.workers)
    for warning in (WholeTable, RepeatedReads, FrozenWeights) if total_bytes else ():
        edited = _edited(warning.code, scenario)
        saved_bytes = sum(
            usages.traffic(shard).bytes
            - usages.traffic(replace(shard, variable=edited[shard.position])).bytes
            for shard in (placement.shards if edited else ())
            if shard.position in edited
        )
        if saved_bytes > NOISE * total_bytes:
            advice, share = _advice(warning.code, scenario), min(saved_bytes / total_bytes, 1)
            yield warning(advice, saved_bytes, share, variable=advice.variable)


def with_predicted_gains(result: Result) -> Result:
    """Adds to a prediction's warnings what putting each waste right would gain."""
    baseline, findings = Trial("today", result.placement, result), []
    wasted = [each.code for each in waste_warnings(result.placement)]
    for change in filter(None, (_tried(baseline, code) for code in (*wasted, "table_rewrites"))):
        gain = gain_of(change.trial, baseline) if change.trial.beats(baseline) else None
        if gain or change.code in wasted:
            findings.append(ChangeGains(change.advice.label, gain, variable=change.advice.variable))
    return replace(result, engine_warnings=(*result.engine_warnings, *findings))


def _tried(baseline: Trial, *codes: str) -> ProgramChange | None:
    """None if nothing changes. A user's own strategy is not asked again: its plan is kept."""
    old = baseline.placement
    before = scenario = old.scenario if old.is_built_in else pinned_scenario(old)
    for code in codes:
        if code in _EDITS and (edited := _edited(code, scenario)):
            scenario = scenario.with_variables(edited)
        elif code == "float16" and not scenario.workload.wire_dtype:
            scenario = replace(scenario, workload=replace(scenario.workload, wire_dtype=code))
        elif code == "steps_per_execution" and _may_group_steps(scenario):
            grouped = replace(scenario.workload, steps_per_execution=_STEPS_PER_EXECUTION)
            scenario = replace(scenario, workload=grouped)
    strategy = old.strategy if old.is_built_in else "round_robin"
    if scenario is before or not (placement := what_if(scenario, strategy)):
        return None
    code = "together" if codes[1:] else codes[0]
    trial = trial_of(code, placement, predicts=baseline.predicted is not None)
    return ProgramChange(code, _advice(code, before), trial, baseline)


def _may_group_steps(scenario: Scenario) -> bool:
    is_few = 2 * scenario.workload.steps_per_execution <= _STEPS_PER_EXECUTION
    return is_few and has_steps_per_execution(scenario)


def _edited(code: str, scenario: Scenario) -> dict[int, VariableSpec]:
    """By position."""
    edit, variables = _EDITS[code][0], enumerate(scenario.model.variables)
    return {position: new for position, old in variables if (new := edit(old, scenario))}


def _advice(code: str, scenario: Scenario) -> Change:
    if code == "steps_per_execution":
        return ChangeStepsPerExecution(_STEPS_PER_EXECUTION)
    if code not in _EDITS:
        has_ps = scenario.workload.uses_ps
        return ChangeFloat16(has_ps) if code == "float16" else ChangeTogether()
    edited, variables = _edited(code, scenario), scenario.model.variables

    def bytes_at_stake(position: int) -> int:
        variable = variables[position]
        if variable.lookup and code in ("dedup", "padding"):
            return variable.lookup.ids * variable.row_bytes
        return variable.bytes * max(variable.pulls, 1)

    order = sorted(edited, key=bytes_at_stake, reverse=True)
    old, names = variables[order[0]], [variables[n].name for n in order]
    return _EDITS[code][1](names, old, edited[order[0]], variable=old.name)
