"""The adapter for Keras: tf_keras, the `keras` of TensorFlow 2.15 and older, and Keras 3."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections import defaultdict
from typing import Any, Callable, Iterator

from .patching import wrap
from .program import after_import, tf

_KERAS_2 = ("tf_keras", "keras")
_OPTIMIZER_BASES = (
    ("optimizers.optimizer", "_BaseOptimizer"),
    ("optimizers.legacy.optimizer_v2", "OptimizerV2"),
)
# A module, its class, which argument has the weights, and the functions that list them.
_BY_POSITION = (
    ("engine.base_layer", "Layer", 0, "get_weights set_weights"),
    ("engine.base_layer", "Layer", 0, "save_own_variables load_own_variables"),
    (*_OPTIMIZER_BASES[1], 0, "get_weights set_weights"),
    ("saving.legacy.hdf5_format", "", 1, "save_weights_to_hdf5_group"),
    ("saving.legacy.hdf5_format", "", 1, "save_optimizer_weights_to_hdf5_group"),
    ("saving.legacy.hdf5_format", "", 1, "load_weights_from_hdf5_group"),
    ("saving.legacy.hdf5_format", "", 1, "load_weights_from_hdf5_group_by_name"),
)


def is_keras_3_value(initial_value: Any) -> bool:
    version = getattr(sys.modules.get("keras"), "__version__", "2")
    made_by = str(getattr(initial_value, "__module__", ""))
    return made_by.startswith("keras.") and not version.startswith("2")


def _on_keras_2(path: str, hook: Callable[[Any], None]) -> None:
    """`hook(module)`, for that module of each Keras 2 that the program imports."""

    def if_it_is_there(package: str) -> None:
        module = sys.modules.get(f"{package}.src.{path}")
        if module and f"{package}.src.engine" in sys.modules:  # Keras 3 has no `engine`
            hook(module)

    for package in _KERAS_2:
        after_import(package, functools.partial(if_it_is_there, package))


def let_recurrent_layers_read_shards() -> None:
    """Otherwise LSTM and GRU fail on a split kernel."""

    def read(original: Any, weight: Any) -> Any:
        is_split = hasattr(weight, "is_sharded_variable")
        return tf.convert_to_tensor(weight) if is_split else original(weight)

    def patch(module: Any) -> None:
        if hasattr(module, "read_variable_value"):
            wrap(module, "read_variable_value", read)

    _on_keras_2("layers.rnn.gru_lstm_utils", patch)


def model_of_fit(function: Any) -> Any:
    """The model whose `fit` scheduled the function, or None."""
    plain: Any = getattr(function, "python_function", None)
    is_of_fit = "make_train_function" in getattr(plain, "__qualname__", "")
    return inspect.getclosurevars(plain).nonlocals.get("self") if is_of_fit else None


def one_step_of_fit(function: Any) -> Any:
    """A function of an iterator, without XLA or the loop of `steps_per_execution`."""
    around = inspect.getclosurevars(function.python_function).nonlocals
    around["self"]._jit_compile = False  # its setter would drop the function that `fit` is using
    return tf.function(functools.partial(around["step_function"], around["self"]))


def schedule_as_fit(coordinator: Any, model: Any, batches: Any) -> None:
    model._cluster_coordinator = coordinator
    with coordinator.strategy.scope():
        schedule = model.make_train_function(force=True)
        for _ in range(2):
            model._steps_per_execution.numpy()  # `fit` reads it before each step
            schedule(batches)


def is_compiled(model: Any) -> bool:
    return bool(model.compiled if is_keras_3_model(model) else model._is_compiled)


def is_keras_3_model(model: Any) -> bool:
    return hasattr(model, "compiled")


@contextlib.contextmanager
def fresh_layer_names() -> Iterator[None]:
    """Keras numbers unnamed layers through a process, and the real job starts from `dense`.

    The counts are put back afterwards, so a second capture gives the same names.
    """
    counts = _layer_name_counts()
    saved = [dict(each) for each in counts]
    for each in counts:
        each.clear()
    try:
        yield
    finally:
        for each in _layer_name_counts():
            each.clear()
        for each, before in zip(counts, saved):
            each.update(before)


def _layer_name_counts() -> list[dict[Any, int]]:
    backend = sys.modules.get("tf_keras.src.backend")
    state = sys.modules.get("keras.src.backend.common.global_state")
    return [
        *(backend.PER_GRAPH_OBJECT_NAME_UIDS.values() if backend else ()),
        *(
            [state.get_global_attribute("object_name_uids", defaultdict(int), True)]
            if state
            else ()
        ),
    ]


def on_apply_gradients(hook: Callable[[Any, list[Any]], None]) -> None:
    """`hook(optimizer, variables)` comes before each update by a Keras 2 optimizer."""

    def apply(original: Any, optimizer: Any, grads_and_vars: Any, *args: Any, **kwargs: Any) -> Any:
        pairs = list(grads_and_vars)
        hook(optimizer, [variable for _, variable in pairs])
        return original(optimizer, pairs, *args, **kwargs)

    for path, name in _OPTIMIZER_BASES:
        _on_keras_2(path, functools.partial(_wrap_method, name, "apply_gradients", apply))


def _wrap_method(owner: str, name: str, wrapper: Any, module: Any) -> None:
    found = getattr(module, owner) if owner else module
    if hasattr(found, name):
        wrap(found, name, wrapper)


def track_slots_as(
    regroup: Callable[[list[Any], bool], list[Any]], is_ours: Callable[[Any], Any]
) -> None:
    """The newer optimizers save their slots by position in a list, which a shard count shifts.

    `regroup(slots, joins_shards)` gives what a checkpoint is to have for each list. `joins_shards`
    says whether this Keras itself saves the slots of a variable's shards as one.
    """

    def build(original: Any, optimizer: Any, var_list: Any) -> Any:
        state = vars(optimizer)
        is_building = not state.get("_built") and state.get("_self_setattr_tracking", True)
        if not (is_building and any(map(is_ours, var_list))):
            return original(optimizer, var_list)
        before, tracked = dict(state), state["_variables"]
        # Untracked, since a restore that waits for them would fill each list position by position.
        state.update(_variables=list(tracked), _self_setattr_tracking=False)
        try:
            original(optimizer, var_list)
        finally:
            made = state["_variables"][len(tracked) :]
            state.update(_variables=tracked, _self_setattr_tracking=True)
        joins_shards = "_sharded_variable_builders" in state
        with tf.init_scope():
            tracked.extend(regroup(made, joins_shards))
            for name in [each for each in state if state[each] is not before.get(each)]:
                value = state[name]
                setattr(optimizer, name, regroup(value, joins_shards) if _is_list(value) else value)
                if _is_list(value):
                    state[name] = value  # the update finds each shard's slot by its position
        return None

    def make(original: Any, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        if type(optimizer) not in wrapped_classes:
            wrapped_classes.add(type(optimizer))
            wrap(type(optimizer), "build", build)
        original(optimizer, *args, **kwargs)

    wrapped_classes: set[type] = set()
    path, name = _OPTIMIZER_BASES[0]
    _on_keras_2(path, functools.partial(_wrap_method, name, "__init__", make))


def restore_slots_of_shards(
    join: Callable[[list[Any]], Any], is_ours: Callable[[Any], Any]
) -> None:
    """A legacy optimizer that restores before its first step loses a split variable's slots."""

    def restore(
        original: Any, optimizer: Any, *, variable: Any, slot_name: str, **kwargs: Any
    ) -> Any:
        shards = variable.variables if hasattr(variable, "is_sharded_variable") else []
        if not (shards and is_ours(shards[0])):
            return original(optimizer, variable=variable, slot_name=slot_name, **kwargs)
        with tf.init_scope():
            return join([optimizer.add_slot(shard, slot_name) for shard in shards])

    path, name = _OPTIMIZER_BASES[1]
    patch = functools.partial(_wrap_method, name, "_create_or_restore_slot_variable", restore)
    _on_keras_2(path, patch)


def _is_list(value: Any) -> bool:
    return type(value) is list


def list_weights_as(regroup: Callable[[list[Any]], list[Any]]) -> None:
    """For `get_weights`, `set_weights` and the HDF5 and .keras files, which go by position."""

    def with_regrouped(at: int, original: Any, *args: Any, **kwargs: Any) -> Any:
        owners = args[at]._flatten_layers() if hasattr(args[at], "_flatten_layers") else [args[at]]
        with contextlib.ExitStack() as stack:
            for state in [owner.__dict__ for owner in owners]:
                for name in {"_trainable_weights", "_non_trainable_weights", "_weights"} & {*state}:
                    stack.callback(state.__setitem__, name, state[name])
                    state[name] = regroup(state[name])
            return original(*args, **kwargs)

    for path, owner, at, names in _BY_POSITION:
        for name in names.split():
            wrapper = functools.partial(with_regrouped, at)
            _on_keras_2(path, functools.partial(_wrap_method, owner, name, wrapper))
