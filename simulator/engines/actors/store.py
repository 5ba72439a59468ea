"""One bundle's real weights, and the updates that gradients make to them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from simulator.engines.actors.initial import array_dtype, fill
from simulator.engines.actors.layout import Buffer, Bundle, Part, Table, Training, shrunk
from simulator.engines.actors.messages import Payload
from simulator.kernels.blocks import Array, arithmetic_dtype
from simulator.kernels.optimizers import Optimizer
from simulator.model.lookup import ID_BYTES


class Store:
    """`version` counts the updates so far: one a step under sync, one a push under async."""

    def __init__(self, bundle: Bundle, training: Training) -> None:
        self.bundle = bundle
        self.version = 0
        self._buffers = [_DenseWeights(buffer, training) for buffer in bundle.buffers]
        self._tables = [_TableWeights(table, training) for table in bundle.tables]
        self._all: list[_DenseWeights | _TableWeights] = [*self._buffers, *self._tables]
        self._trained = [each for each in self._all if each.trainable]
        self._gradients_per_update = training.workers if training.sync else 1
        self._gradients_added = 0

    @property
    def is_trained(self) -> bool:
        return bool(self._trained)

    def buffers(self) -> Payload:
        """Views of the live weights; Ray's copy of them is the snapshot."""
        return Payload.of((b.weights for b in self._buffers), (b.full_bytes for b in self._buffers))

    def gather(self, worker: int, rows: Payload) -> Payload:
        wanted = zip(self._tables, rows.arrays, strict=True)
        full_size = zip(self._tables, rows.full_sizes, strict=True)
        return Payload.of(
            (table.gather(worker, ids) for table, ids in wanted),
            (id_bytes // ID_BYTES * table.row_bytes for table, id_bytes in full_size),
        )

    def add(self, worker: int, gradients: Payload) -> None:
        """Take a worker's gradients, and apply the mean once the last that is due has come."""
        for weights, gradient in zip(self._trained, gradients.arrays, strict=True):
            weights.add(worker, gradient.view(weights.weights.dtype))
        self._gradients_added += 1
        if self._gradients_added == self._gradients_per_update:
            for weights in self._trained:
                weights.apply(1 / self._gradients_added)
            self._gradients_added = 0
            self.version += 1

    def total(self) -> float:
        """The float64 sum of the weights, scaled back up; of complex ones, the real parts."""
        with np.errstate(all="ignore"):
            return sum(
                float(each.weights.real.sum(dtype=np.float64)) * each.upscale for each in self._all
            )

    def parts(self) -> Iterator[tuple[Part, Array]]:
        """Each shard's values, flat."""
        for buffer, dense in zip(self.bundle.buffers, self._buffers, strict=True):
            yield from zip(buffer.parts, dense.views, strict=True)
        for table, sparse in zip(self.bundle.tables, self._tables, strict=True):
            yield table.part, sparse.weights.reshape(-1)


class _DenseWeights:
    def __init__(self, buffer: Buffer, training: Training) -> None:
        ends = np.cumsum([part.size for part in buffer.parts]).tolist()
        kept_ends = [shrunk(end, training.scale) for end in ends]
        self.trainable = buffer.trainable
        self.weights = np.empty(kept_ends[-1], array_dtype(buffer.dtype))
        self.upscale = ends[-1] / max(kept_ends[-1], 1)
        self.full_bytes = ends[-1] * self.weights.itemsize
        self.views = np.split(self.weights, kept_ends[:-1])
        for view, part in zip(self.views, buffer.parts, strict=True):
            fill(view, part)
        if self.trainable:
            self._optimizer = Optimizer(training.optimizer, self.weights)
            # Its pages are not touched, and so cost nothing, unless gradients are summed.
            self._room = np.empty_like(self.weights, arithmetic_dtype(self.weights.dtype))
        self._sum: Array | None = None

    def add(self, worker: int, gradient: Array) -> None:
        # Under sync all workers map the same weights, so the order of arrival changes no bit.
        if self._sum is None:
            self._sum = gradient
        else:
            with np.errstate(all="ignore"):
                self._sum = np.add(self._sum, gradient, self._room, dtype=self._room.dtype)

    def apply(self, gradient_scale: float) -> None:
        assert self._sum is not None
        self._optimizer.apply_dense(self._sum, gradient_scale=gradient_scale)
        self._sum = None


class _TableWeights:
    def __init__(self, table: Table, training: Training) -> None:
        rows = shrunk(table.part.runs, training.scale)
        self.trainable = table.trainable
        self.weights = np.empty((rows, table.part.run_length), array_dtype(table.dtype))
        self.upscale = table.part.runs / max(rows, 1)
        self.row_bytes = table.part.run_length * self.weights.itemsize
        fill(self.weights.reshape(-1), table.part)
        if self.trainable:
            self._optimizer = Optimizer(training.optimizer, self.weights)
        self._pulled_rows: dict[int, Array] = {}
        self._gradients: dict[int, Array] = {}

    def gather(self, worker: int, ids: Array) -> Array:
        # An id travels once, so it is kept for the gradient, as a copy that frees its message.
        rows = self._pulled_rows[worker] = ids.view(np.int64).copy()
        return self.weights.take(rows, axis=0)

    def add(self, worker: int, gradient: Array) -> None:
        shape = len(self._pulled_rows[worker]), self.weights.shape[1]
        self._gradients[worker] = gradient.reshape(shape)

    def apply(self, gradient_scale: float) -> None:
        workers = sorted(self._gradients)
        rows = _joined([self._pulled_rows[worker] for worker in workers])
        gradients = _joined([self._gradients.pop(worker) for worker in workers])
        self._optimizer.apply_sparse(rows, gradients, gradient_scale=gradient_scale)


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
