"""Runs a chain of NumPy calls on large float arrays as one compiled loop, with the same bits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from simulator.kernels.blocks import Array
from simulator.kernels.loops import INSTRUCTIONS, Operation, compile_loop

LEAST_FUSED_ELEMENTS = 1 << 20
"""Smaller arrays stay near the processor between calls, and are not worth loading a compiler."""

_DTYPES = (np.dtype(np.float32), np.dtype(np.float64))


def run_fused(
    body: Callable[..., object],
    arrays: Sequence[Array],
    spares: int,
    span: tuple[int, int] | None = None,
) -> bool:
    """Do what `body(*arrays, *scratch)` would do to that span; or return False, with nothing done.

    `body` may use only ufuncs, on its arguments and on scalars of their dtype.
    """
    dtype, size = arrays[0].dtype, arrays[0].size
    is_plain = all(a.dtype == dtype and a.flags.c_contiguous and a.flags.aligned for a in arrays)
    if size < LEAST_FUSED_ELEMENTS or dtype not in _DTYPES or not is_plain:
        return False
    trace = _Trace()
    registers = [_Register(trace, f"input{index}") for index in range(len(arrays) + spares)]
    try:
        body(*registers)
    except NotImplementedError:
        return False
    stores = tuple(
        (index, register.value)
        for index, register in enumerate(registers[: len(arrays)])
        if register.value != f"input{index}"
    )
    if not all(arrays[index].flags.writeable for index, _ in stores):
        return False
    loop = compile_loop(dtype.name, len(arrays), len(trace.scalars), (*trace.operations,), stores)
    loop(arrays, np.array(trace.scalars, dtype), *(span or (0, size)))
    return True


class _Trace:
    """The calls that a body made. Scalars are arguments, so new settings compile nothing."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.scalars: list[Any] = []

    def record(self, ufunc: np.ufunc, arguments: Sequence[Any]) -> str:
        if ufunc.__name__ not in INSTRUCTIONS:
            raise NotImplementedError
        name = f"value{len(self.operations)}"
        self.operations.append(Operation(name, ufunc.__name__, (*map(self._name, arguments),)))
        return name

    def _name(self, argument: Any) -> str:
        if isinstance(argument, _Register):
            return argument.value
        self.scalars.append(argument)
        return f"scalar{len(self.scalars) - 1}"


class _Register(NDArrayOperatorsMixin):
    """Stands in for an array, and knows which value it holds."""

    def __init__(self, trace: _Trace, value: str) -> None:
        self._trace, self.value = trace, value

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, /, *arguments: Any, **options: Any
    ) -> _Register:
        target: _Register = options["out"][0] if options else _Register(self._trace, "")
        target.value = self._trace.record(ufunc, arguments)
        return target
