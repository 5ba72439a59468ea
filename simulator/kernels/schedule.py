"""Turns a program into kernel calls over as few scratch blocks as will hold its live values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from simulator.kernels.blocks import Array, array_dtype
from simulator.kernels.expression import Program, Value
from simulator.kernels.operators import Kernel, copy, kernel_for
from simulator.kernels.signatures import FLOATS


@dataclass(frozen=True, slots=True)
class Call:
    """A kernel, and what picks its arguments, and last its `out`, from the registers."""

    kernel: Kernel
    pick: Callable[[Sequence[Array]], tuple[Array, ...]]


@dataclass(frozen=True, slots=True)
class Schedule:
    """The registers are the operands, the result, `constants` and the scratch, in that order."""

    calls: tuple[Call, ...]
    constants: tuple[Array, ...]
    scratch_dtypes: tuple[np.dtype[Any], ...]

    @property
    def is_a_chain_of_ufuncs(self) -> bool:
        return len(self.calls) > 1 and all(isinstance(each.kernel, np.ufunc) for each in self.calls)

    def run(self, *blocks: Array) -> None:
        """On one block of each operand, of the result and of the scratch."""
        count = len(blocks) - len(self.scratch_dtypes)
        registers = (*blocks[:count], *self.constants, *blocks[count:])
        for call in self.calls:
            *arguments, target = call.pick(registers)
            call.kernel(*arguments, out=target)


def schedule(program: Program, operand_count: int, *, in_place: bool) -> Schedule:
    """With `in_place`, only the last call writes the result, which may so overwrite an operand.

    Otherwise the result's block serves as scratch too. The first call then streams the operands
    and the result from memory at once, which is faster than in turn.
    """
    constants = _fold_constants(program)
    last_reader = _last_readers(program, constants)
    registers = {index: index for index in range(operand_count)}
    registers |= {index: operand_count + 1 + i for i, index in enumerate(constants)}
    if program.result in registers:
        only_call = Call(copy, itemgetter(registers[program.result], operand_count))
        return Schedule((only_call,), tuple(constants.values()), ())

    pool = _ScratchPool(first_register=len(registers) + 1)
    if not in_place:
        pool.lend(operand_count, program.values[program.result].dtype)
    calls = []
    for index in sorted(last_reader.keys() - registers.keys()):
        value = program.values[index]
        for argument in set(value.arguments):
            if last_reader[argument] == index:
                pool.release(registers[argument])
        registers[index] = operand_count if index == program.result else pool.take(value.dtype)
        arguments = [registers[argument] for argument in value.arguments]
        calls.append(Call(_kernel(program, value), itemgetter(*arguments, registers[index])))
    return Schedule(tuple(calls), tuple(constants.values()), tuple(map(array_dtype, pool.added)))


class _ScratchPool:
    def __init__(self, first_register: int) -> None:
        self.added: list[str] = []
        self._first = first_register
        self._dtypes: dict[int, str] = {}
        self._free: defaultdict[str, list[int]] = defaultdict(list)

    def lend(self, register: int, dtype: str) -> None:
        self._dtypes[register] = dtype
        self.release(register)

    def take(self, dtype: str) -> int:
        if not self._free[dtype]:
            self.lend(self._first + len(self.added), dtype)
            self.added.append(dtype)
        return self._free[dtype].pop()

    def release(self, register: int) -> None:
        if register in self._dtypes:
            self._free[self._dtypes[register]].append(register)


def _kernel(program: Program, value: Value) -> Kernel:
    return kernel_for(value.operator, program.values[value.arguments[-1]].dtype, value.dtype)


def _fold_constants(program: Program) -> dict[int, Array]:
    """Every value that no operand affects, as a rank-0 array."""
    constants: dict[int, Array] = {}
    for index, value in enumerate(program.values):
        if value.operator == "constant":
            number = float(value.number) if value.dtype in FLOATS else int(value.number)
            constants[index] = np.array(number, array_dtype(value.dtype))
        elif value.arguments and all(argument in constants for argument in value.arguments):
            folded = np.empty(1, array_dtype(value.dtype))
            _kernel(program, value)(*(constants[a].reshape(1) for a in value.arguments), out=folded)
            constants[index] = folded.reshape(())
    return constants


def _last_readers(program: Program, constants: Mapping[int, Array]) -> dict[int, int]:
    """For each value that the result needs, the last value that is computed from it."""
    last_reader = {program.result: len(program.values)}
    for index in range(program.result, -1, -1):
        if index in last_reader and index not in constants:
            for argument in program.values[index].arguments:
                last_reader.setdefault(argument, index)
    return last_reader
