"""Turns a program into kernel calls over as few scratch blocks as will hold its live values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from simulator.kernels.blocks import Array
from simulator.kernels.expression import Program, Value
from simulator.kernels.operators import Kernel, copy, kernel_for
from simulator.kernels.signatures import FLOATS


@dataclass(frozen=True, slots=True)
class Call:
    """`kernel(*arguments, out=target)`, where each is the index of a register."""

    kernel: Kernel
    arguments: tuple[int, ...]
    target: int


@dataclass(frozen=True, slots=True)
class Schedule:
    """The registers are the operands, the result, `constants` and the scratch, in that order."""

    calls: tuple[Call, ...]
    constants: tuple[Array, ...]
    scratch_dtypes: tuple[str, ...]


def schedule(program: Program, operand_count: int) -> Schedule:
    """Only the last call writes the result, so the result may overwrite an operand."""
    constants = _fold_constants(program)
    last_reader = _last_readers(program, constants)
    registers = {index: index for index in range(operand_count)}
    registers |= {index: operand_count + 1 + i for i, index in enumerate(constants)}
    if program.result in registers:
        only_call = Call(copy, (registers[program.result],), operand_count)
        return Schedule((only_call,), tuple(constants.values()), ())

    pool = _ScratchPool(first_register=len(registers) + 1)
    calls = []
    for index in sorted(last_reader.keys() - registers.keys()):
        value = program.values[index]
        for argument in set(value.arguments):
            if last_reader[argument] == index:
                pool.release(registers[argument])
        registers[index] = operand_count if index == program.result else pool.take(value.dtype)
        arguments = tuple(registers[argument] for argument in value.arguments)
        calls.append(Call(_kernel(program, value), arguments, registers[index]))
    return Schedule(tuple(calls), tuple(constants.values()), tuple(pool.dtypes))


class _ScratchPool:
    def __init__(self, first_register: int) -> None:
        self.dtypes: list[str] = []
        self._first = first_register
        self._free: defaultdict[str, list[int]] = defaultdict(list)

    def take(self, dtype: str) -> int:
        if self._free[dtype]:
            return self._free[dtype].pop()
        self.dtypes.append(dtype)
        return self._first + len(self.dtypes) - 1

    def release(self, register: int) -> None:
        if register >= self._first:
            self._free[self.dtypes[register - self._first]].append(register)


def _kernel(program: Program, value: Value) -> Kernel:
    return kernel_for(value.operator, program.values[value.arguments[-1]].dtype, value.dtype)


def _fold_constants(program: Program) -> dict[int, Array]:
    """Every value that no operand affects, as a rank-0 array."""
    constants: dict[int, Array] = {}
    for index, value in enumerate(program.values):
        if value.operator == "constant":
            number = float(value.number) if value.dtype in FLOATS else int(value.number)
            constants[index] = np.array(number, value.dtype)
        elif value.arguments and all(argument in constants for argument in value.arguments):
            folded = np.empty(1, value.dtype)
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
