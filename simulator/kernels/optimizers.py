"""Applies dense and sparse gradients to an array in place, as TensorFlow does."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from simulator.kernels.blocks import Array, arithmetic_dtype, blocks, scratch
from simulator.kernels.fusion import run_fused
from simulator.kernels.optimizer_spec import OptimizerSpec
from simulator.kernels.update_rules import Rule, adam_coast, rule_for

_BLOCK_BYTES = 1024 * 1024


class Optimizer:
    """Updates `weights` in place, and owns their `slots` and, for Adam, the `powers` of the betas.

    16-bit floats are updated in float32, and rounded once as they are stored.
    """

    def __init__(self, spec: OptimizerSpec, weights: Array) -> None:
        self.spec = spec = _arithmetic_of(spec)
        self.weights = weights
        self.slots = {
            name: np.full_like(weights, _initial_value(spec, name)) for name in spec.slot_names
        }
        # TensorFlow holds the settings and powers in float32, whatever the variable's dtype.
        given = {name: np.float32(value) for name, value in spec.values.items()}
        self._betas = {f"{name}_power": given[name] for name in ("beta1", "beta2") if name in given}
        self.powers = dict(self._betas)
        self._dtype = arithmetic_dtype(weights.dtype)
        self._block_length = _BLOCK_BYTES // self._dtype.itemsize
        self._rule = rule_for(spec)
        self._settings = {name: np.array(value, self._dtype) for name, value in given.items()}
        for name in given.keys() & {"beta1", "beta2", "decay"}:
            self._settings[f"1 - {name}"] = np.asarray(1 - self._settings[name])

    def apply_dense(self, gradient: Array, *, gradient_scale: float = 1.0) -> None:
        """One step with `gradient * gradient_scale`, which has the shape of the weights."""
        _check_shape(gradient, self.weights.shape)
        with np.errstate(all="ignore"):
            self._begin_step()
            self._update(self._state, gradient, gradient_scale)

    def apply_sparse(
        self, rows: Array, gradient_rows: Array, *, gradient_scale: float = 1.0
    ) -> None:
        """One step with a gradient for some rows of axis 0. Those of a repeated row are summed."""
        rows = np.asarray(rows, np.intp)
        _check_shape(gradient_rows, (len(rows), *self.weights.shape[1:]))
        if len(rows) and not 0 <= rows.min() <= rows.max() < len(self.weights):
            raise IndexError(
                f"Rows {rows.min()} to {rows.max()} are not all among the {len(self.weights)} here."
            )
        with np.errstate(all="ignore"):
            self._begin_step()
            updates = self._updated_rows(rows, gradient_rows, gradient_scale)
            if self.spec.rewrites_whole_table:
                updates = iter(list(updates))  # Read the named rows before every row moves.
                self._coast()
            for some_rows, parts in updates:
                for array, part in zip(self._state, parts, strict=True):
                    array[some_rows] = part

    @property
    def _state(self) -> list[Array]:
        return [self.weights, *self.slots.values()]

    def _begin_step(self) -> None:
        """Fold Adam's bias correction into its rate, and advance the powers for the next step."""
        if self.powers:
            first, second = map(self._dtype.type, self.powers.values())
            rate = self._settings["learning_rate"] * np.sqrt(1 - second) / (1 - first)
            self._settings["corrected_rate"] = np.asarray(rate)
            self.powers = {name: power * self._betas[name] for name, power in self.powers.items()}

    def _update(self, state: Sequence[Array], gradient: Array, scale: float) -> None:
        factor = np.array(scale, self._dtype)

        def update(*registers: Array) -> None:
            block, *parts, spare, scaled = registers
            if scale != 1:
                block = np.multiply(block, factor, scaled)
            self._rule(self._settings, block, spare, *parts)

        self._sweep(update, [gradient], state, spares=2)

    def _coast(self) -> None:
        """Move every row as a gradient of zero would."""
        zero = np.zeros((), self._dtype)

        def coast(*registers: Array) -> None:
            *parts, spare = registers
            if self.spec.api == "legacy":
                adam_coast(self._settings, spare, *parts)
            else:
                self._rule(self._settings, zero, spare, *parts)

        self._sweep(coast, [], self._state, spares=1)

    def _sweep(
        self, body: Rule, read: Sequence[Array], written: Sequence[Array], spares: int
    ) -> None:
        """`body` takes a block of each array, and then the spare blocks."""
        arrays = [*read, *written]
        if run_fused(body, arrays, spares):
            return
        length = min(self._block_length, arrays[0].size)
        whole = [scratch(length, self._dtype) for _ in range(spares)]
        modes = ["readonly"] * len(read) + ["readwrite"] * len(written)
        for parts in blocks(arrays, modes, [self._dtype] * len(arrays), length):
            body(*parts, *(each[: len(parts[0])] for each in whole))

    def _updated_rows(
        self, rows: Array, gradient_rows: Array, scale: float
    ) -> Iterator[tuple[Array, list[Array]]]:
        """A block of distinct rows at a time, with updated copies of their weights and slots."""
        for some_rows, sums in _row_sums(rows, gradient_rows, self._dtype, self._block_length):
            parts = [_gather(array, some_rows) for array in self._state]
            self._update(parts, sums, scale)
            yield some_rows, parts


def _arithmetic_of(spec: OptimizerSpec) -> OptimizerSpec:
    """A rule needs its own slots, and `legacy` is tf.compat.v1.train's under either rules."""
    if spec.name == "sgd" and not spec.slot_names:
        return OptimizerSpec("sgd", (("learning_rate", spec["learning_rate"]),))
    return OptimizerSpec(spec.name, spec.settings, spec.api)


def _initial_value(spec: OptimizerSpec, slot: str) -> float:
    if slot in ("accumulator", "accum"):
        return spec["initial_accumulator_value"]
    return 1.0 if slot == "rms" else 0.0


def _check_shape(gradient: Array, expected: tuple[int, ...]) -> None:
    if gradient.shape != expected:
        raise ValueError(f"The gradient has shape {gradient.shape}, but needs {expected}.")


def _gather(array: Array, rows: Array) -> Array:
    """A copy of some rows."""
    # take is the faster, but it first copies the whole of an array that is not contiguous.
    return array.take(rows, axis=0) if array.flags.c_contiguous else array[rows]


def _row_sums(
    rows: Array, values: Array, dtype: np.dtype[Any], block_length: int
) -> Iterator[tuple[Array, Array]]:
    """The distinct rows in ascending order, with their sums, about `block_length` values at a time.

    >>> rows, values = np.array([4, 1, 4]), np.array([1.0, 2.0, 8.0])
    >>> [(r.tolist(), s.tolist()) for r, s in _row_sums(rows, values, values.dtype, 100)]
    [([1, 4], [2.0, 9.0])]
    """
    if values.size == 0:
        return
    # With each position packed below its row, a plain sort, which is vectorised, is a stable one.
    bits = len(rows).bit_length()
    keys = np.sort(rows << bits | np.arange(len(rows)))
    ordered, positions = keys >> bits, keys & (1 << bits) - 1
    is_first = np.concatenate(([True], ordered[1:] != ordered[:-1]))
    edges = np.append(np.flatnonzero(is_first), len(rows))
    step = math.ceil(block_length / values[0].size)
    for first in range(0, len(edges) - 1, step):
        some = edges[first : first + step + 1]
        sums = np.ascontiguousarray(_gather(values, positions[some[:-1]]), dtype)
        part = slice(some[0], some[-1])
        if part.stop - part.start > len(sums):
            repeats = ~is_first[part]
            targets = np.cumsum(is_first[part])[repeats] - 1
            _add_rows(sums, targets, values, positions[part][repeats], step)
        yield ordered[some[:-1]], sums


def _add_rows(sums: Array, targets: Array, values: Array, positions: Array, step: int) -> None:
    """`sums[targets] += values[positions]`, where a target may repeat."""
    # add.at has a fast loop only for flat indices; by rows it is as slow as add.reduceat.
    columns = np.arange(sums[0].size)
    for first in range(0, len(targets), step):
        part = slice(first, first + step)
        flat_targets = targets[part, np.newaxis] * len(columns) + columns
        addends = _gather(values, positions[part]).astype(sums.dtype, copy=False)
        np.add.at(sums.reshape(-1), flat_targets.reshape(-1), addends.reshape(-1))
