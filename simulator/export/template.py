"""A placement planned by placesim. It needs only TensorFlow.

    with placement.scope(cluster_spec, worker_device="/job:worker/task:0"):  # in a graph
        ...  # make the variables
    with placement.scope(strategy):  # a ParameterServerStrategy, whose scope this enters too
        ...  # make and compile the model; the plan still holds for what `fit` makes later

Look up a split table by its `routing` below, or ids will reach other rows:
    div: tf.nn.embedding_lookup, a tf_keras Embedding, or partition_strategy="div"
    mod: tf.compat.v1.nn.embedding_lookup, whose partition_strategy is "mod" unless you say
"""

from __future__ import annotations

import contextlib
import itertools
import re
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import tensorflow as tf


class Planned(NamedTuple):
    name: str
    shape: tuple[int, ...]
    tasks: list[int | str]  # for each shard: a ps task's index, or another job's device
    axis: int | None = None  # None leaves it whole
    routing: str | None = None
    by_shape: bool = False  # the model's file lost its real name


# The plan.
SUMMARY = ""
PS_TRAFFIC_BYTES: dict[int, int] = {}
VARIABLES: list[Planned] = []
BOOKKEEPING: list[Planned] = []
# End of the plan.

_VARIABLE_OPS = ("VarHandleOp", "VariableV2")
tf1 = tf.compat.v1


@contextlib.contextmanager
def scope(cluster_or_strategy: Any, worker_device: str = "/job:worker") -> Iterator[None]:
    """Split and place the variables made inside. A graph's other ops go to `worker_device`."""
    if isinstance(cluster_or_strategy, tf.distribute.experimental.ParameterServerStrategy):
        scopes = _StrategyPlacer(cluster_or_strategy).scopes()
    else:
        scopes = _GraphPlacer(tf.train.ClusterSpec(cluster_or_strategy)).scopes(worker_device)
    with contextlib.ExitStack() as stack:
        for each in scopes:
            stack.enter_context(each)
        yield


class _Placer:
    """What both APIs share: finding a variable in the plan, and a ps for one that is not there."""

    def __init__(self, cluster: Any) -> None:
        found = list(cluster.task_indices("ps")) if "ps" in cluster.jobs else []
        if found != list(PS_TRAFFIC_BYTES):
            raise ValueError(
                f"The plan is for the ps tasks {list(PS_TRAFFIC_BYTES)}, but the cluster has "
                f"{found}. Export again for this cluster."
            )
        self.cluster = cluster
        self.traffic_bytes = dict(PS_TRAFFIC_BYTES)
        self.plan = {planned.name: planned for planned in VARIABLES}
        self.unmade = dict(self.plan)
        self.bookkeeping = list(BOOKKEEPING)
        self.names: set[str] = set()
        self.next_tasks: Iterator[int | str] | None = None  # while a planned variable is made

    def find(self, kwargs: dict[str, Any], is_slot: bool) -> Planned | None:
        """The entry for a variable that is about to be made."""
        name = kwargs["name"] or "Variable"
        # Keras makes nameless counters, which must not take a planned "Variable"'s turn.
        if kwargs["name"] is None and isinstance(kwargs["initial_value"], int):
            return self.next_bookkeeping(name, ())
        scoped = f"{tf.get_current_name_scope()}/{name}".strip("/")
        numbered = (f"{scoped}_{use}" if use else scoped for use in itertools.count())
        unique = next(each for each in numbered if each not in self.names)  # as in a graph
        self.names.add(unique)
        if is_slot:  # it has its variable's shape, so only a name can show that it is planned
            return self.find_weight(unique, None)
        shape = _stated_shape(kwargs)
        if unique not in self.plan and (planned := self.next_bookkeeping(name, shape)):
            return planned
        if unique not in self.plan and shape is None and self.unmade:
            shape = _traced_shape(kwargs["initial_value"])
        return self.find_weight(unique, shape)

    def next_bookkeeping(self, name: str, shape: tuple[int, ...] | None) -> Planned | None:
        """Counters and metrics repeat their names, under scopes that vary, so they take turns."""
        for planned in self.bookkeeping:
            if planned.name == name.rpartition("/")[2] and shape in (None, planned.shape):
                self.bookkeeping.remove(planned)
                return planned
        return None

    def find_weight(self, name: str, shape: tuple[int, ...] | None) -> Planned | None:
        """By its name, or else the likeliest entry of its shape that is not made yet."""
        planned = self.plan.get(name)
        if not planned or shape not in (None, planned.shape):
            alike = [each for each in self.unmade.values() if each.shape == shape]
            alike = [each for each in alike if each.by_shape or _is_renamed(each.name, name)]
            named = planned if planned and not planned.by_shape else None  # to be refused
            planned = max(alike, key=partial(_likeness, name), default=named)
        if planned:
            self.unmade.pop(planned.name, None)
            return planned._replace(name=name)
        return None

    def make(self, planned: Planned, create: Any, **kwargs: Any) -> Any:
        with patch.object(self, "next_tasks", iter(planned.tasks)):
            variable = create(**kwargs)
        _check_shape(planned, variable.shape)
        return variable

    def least_loaded(self, _op: Any = None) -> int:
        return min(self.traffic_bytes, key=self.traffic_bytes.__getitem__)

    def note_unknown(self, variable: Any) -> Any:
        spec, elements = tf.DeviceSpec.from_string(variable.device), variable.shape.num_elements()
        if spec.job == "ps" and spec.task in self.traffic_bytes:
            self.traffic_bytes[spec.task] += 2 * (elements or 1) * variable.dtype.size
            is_weight = variable.trainable and variable.dtype.is_floating
            if is_weight or elements not in (1, 2):  # not a counter, a learning rate or a seed
                _warn(
                    f"{variable.name!r} is not in the plan, so it went to ps {spec.task}. "
                    "Add it to the model under that name, and export again."
                )
        return variable


class _GraphPlacer(_Placer):
    """Stands in for `replica_device_setter`."""

    def scopes(self, worker_device: str) -> Iterator[Any]:
        if tf.executing_eagerly():
            raise RuntimeError(
                "A cluster spec places the variables of a graph. Open tf.Graph().as_default() "
                "first, or pass a ParameterServerStrategy."
            )
        self.gotten: dict[str, Planned | None] = {}  # for `reuse`
        self.names.update(variable.op.name for variable in tf1.global_variables())
        setter = tf1.train.replica_device_setter(
            cluster=self.cluster, worker_device=worker_device, ps_strategy=self.least_loaded
        )
        yield tf1.device(setter)
        yield tf.variable_creator_scope(self.create)
        # A new variable scope would forget, when it closes, which default names were used in it.
        current = tf1.get_variable_scope()
        yield patch.object(current, "_custom_getter", partial(self.below, current.custom_getter))

    def below(self, users_getter: Any, getter: Any, *args: Any, **kwargs: Any) -> Any:
        """Puts `get` under the program's own custom getter, if it has one."""
        getter = partial(self.get, getter)
        return users_getter(getter, *args, **kwargs) if users_getter else getter(*args, **kwargs)

    def get(self, getter: Any, name: str, shape: Any = None, **kwargs: Any) -> Any:
        """Sees each `get_variable`, before it is split."""
        if name not in self.gotten and (name in self.plan or not _is_colocating()):
            self.gotten[name] = self.find_weight(name, _known(shape))
        if not (planned := self.gotten.get(name)):
            return getter(name, shape, **kwargs)
        self.names.add(name)
        initializer, kwargs["partitioner"] = kwargs.get("initializer"), None
        if planned.axis is not None and kwargs.get("reuse") is not True:
            kwargs["partitioner"] = partial(_partitions, planned, planned.axis)
            if initializer is not None and not callable(initializer):
                kwargs["initializer"] = tf.convert_to_tensor(initializer)
            elif hasattr(values := getattr(initializer, "value", 0), "__len__"):
                # A constant initializer would offer each shard all of its values.
                kwargs["initializer"] = tf.constant(values, kwargs.get("dtype"), shape)
            elif shape is None:
                shape = planned.shape
        return self.make(planned, partial(getter, name, shape), **kwargs)

    def create(self, create: Any, **kwargs: Any) -> Any:
        """Sees each `tf.Variable`, and each shard."""
        if self.next_tasks:
            device = _device(next(self.next_tasks))
            # Only the variable's own op: those that read and initialize it follow it.
            with tf1.device(lambda op: device if op.type in _VARIABLE_OPS else op.device):
                return _check_device(create(**kwargs), device)
        if not (planned := self.find(kwargs, is_slot=_is_colocating())):
            return create(**kwargs) if _is_colocating() else self.note_unknown(create(**kwargs))
        if not _splits(planned, kwargs):
            return self.make(planned, partial(self.create, create), **kwargs)
        value = kwargs["initial_value"]  # only `get_variable` can split, so hand it over
        value = tf.convert_to_tensor(value() if callable(value) else value, kwargs["dtype"])
        kept = {key: kwargs.get(key) for key in ("trainable", "collections", "constraint")}
        kept["use_resource"] = kwargs.get("use_resource", True)
        self.gotten[planned.name] = planned
        with tf1.variable_scope(tf1.VariableScope(reuse=False), auxiliary_name_scope=False):
            return self.get(tf1.get_variable, planned.name, initializer=value, **kept)


class _StrategyPlacer(_Placer):
    """ParameterServerStrategy has no public way to split or to place by name."""

    def __init__(self, strategy: Any) -> None:
        super().__init__(strategy._cluster_resolver.cluster_spec())
        self.strategy = strategy
        self.is_open = False

    def scopes(self) -> Iterator[Any]:
        # This stays, since `fit` makes the metrics, the slots and any layer that is not built yet.
        self.strategy.extended._create_variable = self.create
        yield self.strategy.scope()
        yield patch.object(self, "is_open", True)

    def create(self, next_creator: Any, **kwargs: Any) -> Any:
        """Sees each variable before the strategy splits it."""
        extended = self.strategy.extended
        as_usual = partial(type(extended)._create_variable, extended)
        create = partial(as_usual, partial(self.after_split, next_creator))
        if not (planned := self.find(kwargs, is_slot="colocate_with" in kwargs)):
            is_ours = self.is_open or self.unmade
            return create(**kwargs) if is_ours else as_usual(next_creator, **kwargs)
        partitioner = partial(_partitions, planned, 0) if _splits(planned, kwargs) else None
        # Another axis gives way to axis 0 only where that leaves each ps the same bytes.
        if partitioner and planned.axis and planned.shape[0] % len(planned.tasks):
            raise ValueError(
                f"The plan splits {planned.name!r} on axis {planned.axis}, but this strategy "
                "splits only axis 0. Export again with `--set placement.rules=v2`."
            )
        if partitioner and (rnn := sys.modules.get("tf_keras.src.layers.rnn.gru_lstm_utils")):
            vars(rnn)["read_variable_value"] = _value  # else LSTM and GRU fail on a split kernel
        with patch.object(extended, "_variable_partitioner", partitioner):
            return self.make(planned, create, **kwargs)

    def after_split(self, create: Any, **kwargs: Any) -> Any:
        is_colocated = "colocate_with" in kwargs
        if self.next_tasks:
            device = _device(next(self.next_tasks))
            with contextlib.nullcontext() if is_colocated else tf.device(device):
                return _check_device(create(**kwargs), device)
        if is_colocated or kwargs.get("per_worker_variable"):
            return create(**kwargs)
        with tf.device(_device(self.least_loaded())):
            return self.note_unknown(create(**kwargs))


def _known(shape: Any) -> tuple[int, ...] | None:
    shape = tf.TensorShape(shape)
    return tuple(shape) if shape.is_fully_defined() else None


def _stated_shape(kwargs: dict[str, Any]) -> tuple[int, ...] | None:
    value = kwargs["initial_value"]
    if kwargs.get("shape") is not None or callable(value):
        return _known(kwargs.get("shape"))
    return _known(value.shape if hasattr(value, "shape") else tf.convert_to_tensor(value).shape)


def _traced_shape(initializer: Any) -> tuple[int, ...] | None:
    """Tracing allocates nothing, so it is safe for a table that no task could hold whole."""
    try:
        traced = tf.function(lambda: initializer(), autograph=False).get_concrete_function()
        return _known(traced.output_shapes)
    except Exception:  # the program's own code, which need only work eagerly
        return None


def _stems(name: str) -> list[str]:
    """Keras numbers a layer by how many were made before it. Keras 3 dropped `depthwise_`."""
    return re.sub(r"_\d+(?=/|$)|depthwise_(?=kernel$)", "", name).split("/")


def _is_renamed(planned: str, name: str) -> bool:
    """Whether the names differ only in their numbers and in an outer scope."""
    pairs = zip(reversed(_stems(planned)), reversed(_stems(name)))  # noqa: B905, for Python 3.9
    return all(ours == theirs for ours, theirs in pairs)


def _likeness(name: str, planned: Planned) -> tuple[bool, int]:
    shared = set(_stems(name)) & set(_stems(planned.name))
    return _is_renamed(planned.name, name), len(shared) if planned.by_shape else 0


def _value(weight: Any) -> Any:
    if isinstance(weight, tf.Variable):
        return weight.read_value()
    return weight if weight is None else tf.convert_to_tensor(weight)


def _is_colocating() -> bool:
    return bool(tf1.get_default_graph()._colocation_stack)


def _device(task: int | str) -> str:
    return f"/job:ps/task:{task}" if isinstance(task, int) else task


def _splits(planned: Planned, kwargs: dict[str, Any]) -> bool:
    made_by = str(getattr(kwargs["initial_value"], "__module__", ""))
    if len(planned.tasks) > 1 and made_by.startswith("keras."):
        _warn(
            f"Keras 3 cannot train a split variable, so {planned.name!r} stays whole, on "
            f"{_device(planned.tasks[0])}. Use tf_keras, or export with `partitioner: none`."
        )
        return False
    return len(planned.tasks) > 1


def _partitions(planned: Planned, axis: int, shape: Any, dtype: Any) -> list[int]:
    _check_shape(planned, shape)
    return [len(planned.tasks) if each == axis else 1 for each in range(len(planned.shape))]


def _check_shape(planned: Planned, shape: Any) -> None:
    if not shape.is_compatible_with(planned.shape):
        raise ValueError(
            f"{planned.name!r} has the shape {shape}, but was planned as {planned.shape}. "
            "Correct the model's shape in the config, and export again."
        )


def _check_device(variable: Any, device: str) -> Any:
    found, wanted = (tf.DeviceSpec.from_string(each) for each in (variable.device, device))
    if found.job and (found.job, found.task) != (wanted.job, wanted.task):
        _warn(
            f"{variable.name!r} was planned on {device}, but colocation put it on "
            f"{variable.device}. Give it `colocate_with` in the config, and export again."
        )
    return variable


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
