"""The adapter for ParameterServerStrategy and ClusterCoordinator."""

from __future__ import annotations

import contextlib
import functools
import inspect
import types
from typing import Any, Callable, Iterator, Sequence

from .patching import private, replaced, wrap
from .program import tf

_JOBS = ("worker", "ps")


def has_coordinator() -> bool:
    """TensorFlow 1 has only the strategy for Estimators, which builds a graph."""
    return hasattr(tf.compat.v2.distribute.experimental, "coordinator")


def is_strategy(value: Any) -> bool:
    return hasattr(getattr(value, "extended", None), "_variable_partitioner")


def on_strategy_variable(hook: Callable[..., Any]) -> None:
    """`hook(strategy, as_usual, create, **kwargs)` sees each variable before it is split.

    `as_usual(create, **kwargs)` splits it, and calls `create` for each shard under its device.
    """

    def create_variable(original: Any, extended: Any, create: Any, **kwargs: Any) -> Any:
        as_usual = functools.partial(original, extended)
        return hook(extended._container_strategy(), as_usual, create, **kwargs)

    extended = private("distribute.parameter_server_strategy_v2").ParameterServerStrategyV2Extended
    wrap(extended, "_create_variable", create_variable)


def on_schedule(hook: Callable[[Any], None]) -> None:
    """`hook(graph)` sees each scheduled function once it is traced, and before any worker does."""
    closure_class = private("distribute.coordinator.cluster_coordinator").Closure

    def make(original: Any, closure: Any, *args: Any, **kwargs: Any) -> None:
        original(closure, *args, **kwargs)
        if type(closure) is closure_class and hasattr(closure, "_concrete_function"):
            hook(closure._concrete_function.graph)

    wrap(closure_class, "__init__", make)


def on_eager_read(hook: Callable[[Any], None]) -> None:
    """`hook(handle)` sees each read outside a function. On a cluster, that is a call to a ps."""

    def read(original: Any, resource: Any, *args: Any, **kwargs: Any) -> Any:
        if tf.executing_eagerly():
            hook(resource)
        return original(resource, *args, **kwargs)

    wrap(private("ops.gen_resource_variable_ops"), "read_variable_op", read)


def ops_with_callees(graph: Any) -> Iterator[Any]:
    """Those of a function's graph, and of each function that it calls."""
    yield from graph.get_operations()
    for function in graph._functions.values():
        if getattr(function, "graph", None):
            yield from function.graph.get_operations()


def cluster_of(strategy: Any) -> Any:
    return strategy._cluster_resolver.cluster_spec()


def partitioner_of(strategy: Any) -> Any:
    return strategy.extended._variable_partitioner


def with_partitioner(strategy: Any, partitioner: Any) -> Any:
    return replaced(strategy.extended, "_variable_partitioner", partitioner)


def initial_rows(value: Any, dtype: Any, start: list[int], size: list[int]) -> Any:
    """One shard's initial value, found in the ways that the strategy tries for an even shard."""
    if callable(value) and "shard_info" in inspect.signature(value).parameters:  # a checkpoint's
        return value(shard_info=private("trackable.base").ShardInfo(tf.TensorShape(size), start))
    if callable(value):
        try:
            value = value(partition_shape=tuple(size), partition_offset=tuple(start))
        except (TypeError, ValueError):
            value = value()
    value = tf.convert_to_tensor(value, dtype)
    return value if value.shape == size else tf.slice(value, start, size)


def as_sharded(shards: list[Any]) -> Any:
    """The `ShardedVariable` of these shards, which is made if they have none."""
    made = getattr(shards[0], "_sharded_container", lambda: None)()
    return made or private("distribute.sharded_variable").ShardedVariable(shards)


def stand_in_for_cluster(worker: str, ps: str, on_device: Callable[[Any], None]) -> None:
    """The strategy connects to nothing, and its tasks are those two devices of this process.

    `on_device(spec)` sees each task that is asked for.
    """
    module, eager = private("distribute.parameter_server_strategy_v2"), private("eager.context")

    def connect(_: Any, strategy: Any, coordinator_name: str) -> None:
        strategy._num_workers, strategy._num_ps = map(cluster_of(strategy).num_tasks, _JOBS)
        if len(tf.config.list_logical_devices("CPU")) < 2:
            # Unlike tf.config's way, this works after TensorFlow has started.
            eager.context().set_logical_cpu_devices(2)

    def local_device(original: Any, context: Any, name: Any) -> Any:
        spec = tf.DeviceSpec.from_string(name) if isinstance(name, str) else name
        if getattr(spec, "job", None) in (None, "localhost"):
            return original(context, name)
        on_device(spec)
        return original(context, ps if spec.job == "ps" else worker)

    def as_replica(_: Any, extended: Any, fn: Any, args: Any, kwargs: Any) -> Any:
        # With no thread for the one replica, an error keeps the program's own frames.
        device = "/device:GPU:0" if tf.config.list_logical_devices("GPU") else worker
        with tf.device(device), tf.distribute.ReplicaContext(extended._container_strategy(), 0):
            return fn(*args, **kwargs)

    wrap(module.ParameterServerStrategyV2, "_connect_to_cluster", connect)
    wrap(module.ParameterServerStrategyV2, "_configure_coordination_service", lambda *_: None)
    wrap(eager.Context, "device", local_device)
    wrap(eager.Context, "set_server_def", lambda *_, **__: None)
    replacements: dict[str, Callable[..., Any]] = {
        "_call_for_each_replica": as_replica,
        # It copies each gradient to its variable's device, less the job and the task. On a cluster
        # that is the worker's own CPU, but here it would be the ps.
        "_batch_reduce_to": lambda _, __, op, pairs, options: [value for value, _ in pairs],
        "_experimental_distribute_dataset": lambda _, __, dataset, options: dataset,
        "_distribute_datasets_from_function": lambda _, __, make, options: make(
            tf.distribute.InputContext()
        ),
        # On a cluster each worker has its own copy of a vocabulary, as it has here.
        "_resource_creator_scope": lambda *_: None,
        "_create_per_worker_variable": lambda _, __, create, **kwargs: create(**kwargs),
    }
    for name, replacement in replacements.items():
        if hasattr(module.ParameterServerStrategyV2Extended, name):
            wrap(module.ParameterServerStrategyV2Extended, name, replacement)


def stand_in_for_coordinator(cluster: Any) -> None:
    """`cluster` has `schedule(strategy, function, args, kwargs)`, `join()` and `dataset(made)`."""

    def make(_: Any, coordinator: Any, strategy: Any) -> None:
        coordinator._strategy = strategy
        coordinator._cluster = types.SimpleNamespace(
            schedule=functools.partial(cluster.schedule, strategy),
            join=cluster.join,
            done=lambda: cluster.join() or True,
            stop=lambda: None,
        )
        strategy.extended._used_with_coordinator = True
        strategy.extended._allow_run_without_coordinator = True

    def per_worker(_: Any, __: Any, dataset_fn: Any) -> Any:
        return cluster.dataset(dataset_fn() if callable(dataset_fn) else dataset_fn)

    coordinator = private("distribute.coordinator.cluster_coordinator").ClusterCoordinator
    wrap(coordinator, "__init__", make)
    wrap(coordinator, "create_per_worker_dataset", per_worker)


def remote_value(get: Callable[[], Any]) -> Any:
    """What `schedule` returns."""

    def fetch(_: Any) -> Any:
        return tf.nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else x, get())

    base = private("distribute.coordinator.cluster_coordinator").RemoteValue
    return type("RemoteValue", (base,), {"get": lambda _: get(), "fetch": fetch})()


def restart_iterator(iterator: Any, dataset: Any) -> None:
    variant = tf.data.experimental.to_variant(dataset)
    tf.raw_ops.MakeIterator(dataset=variant, iterator=iterator._iterator_resource)


def create_stand_in(create: Callable[..., Any], shape: list[int], kwargs: dict[str, Any]) -> Any:
    """A variable that has `shape` in every graph, and holds a smaller `initial_value`."""
    module, whole = private("ops.resource_variable_ops"), tf.TensorShape(shape)
    make_handle = module._variable_handle_from_shape_and_dtype

    def with_whole_shape(shape: Any, *args: Any, **options: Any) -> Any:
        return make_handle(whole, *args, **options)

    with replaced(module, "_variable_handle_from_shape_and_dtype", with_whole_shape):
        variable = create(**dict(kwargs, shape=None))
    variable._shape = whole
    return variable


def serve_stand_ins(held_shape: Callable[[list[int]], list[int] | None]) -> None:
    """Eager lookups in a stand-in work, and an optimizer's constants for one are as small.

    `held_shape(shape)` is None unless a variable of that shape has a stand-in.
    """

    def gather(original: Any, resource: Any, indices: Any, *args: Any, **kwargs: Any) -> Any:
        if tf.executing_eagerly():
            indices = tf.convert_to_tensor(indices)
            held = tf.raw_ops.VariableShape(input=resource, out_type=indices.dtype)
            indices %= held[0]
        return original(resource, indices, *args, **kwargs)

    def fill(original: Any, dims: Any, *args: Any, **kwargs: Any) -> Any:
        if tf.executing_eagerly():
            dims = held_shape(tf.constant(dims, None).numpy().tolist()) or dims
        return original(dims, *args, **kwargs)

    for name in ("ops.gen_resource_variable_ops", "ops.resource_variable_ops"):
        wrap(private(name), "resource_gather", gather)
    wrap(private("ops.gen_array_ops"), "fill", fill)
    wrap(private("framework.constant_op"), "_eager_fill", fill)


def skip_checkpoints() -> None:
    """Nothing is saved or restored."""
    module = private("checkpoint.checkpoint")
    status = type("Restored", (), {"__getattr__": lambda self, _: lambda *args: self})()
    wrap(module.TrackableSaver, "restore", lambda *_, **__: status)
    wrap(private("checkpoint.functional_saver").MultiDeviceSaver, "save", lambda *_, **__: None)


@contextlib.contextmanager
def callable_function(
    function: Any, library: Sequence[Any], *, is_optimized: bool
) -> Iterator[Callable[[list[Any]], None]]:
    """Of a FunctionDef. One that is optimized already runs as it stands, with nothing moved."""
    eager = private("eager.context").context()
    config = tf.compat.v1.ConfigProto.FromString(
        eager.function_call_options.config_proto_serialized
    )
    rewrites = config.graph_options.rewrite_options
    rewrites.disable_meta_optimizer |= is_optimized
    # It would call specialized copies of functions, and the placed graph comes without them.
    rewrites.function_optimization = rewrites.OFF
    options = ("executor_type", "", "config_proto", config.SerializeToString())
    name, outputs = function.signature.name, len(function.signature.output_arg)
    execute = private("eager.execute").execute
    with contextlib.ExitStack() as added:
        for each in (*library, function):
            eager.add_function_def(each)
            added.callback(eager.remove_function, each.signature.name)
        yield lambda inputs: execute(name, outputs, inputs, options, eager)


def graphs_placed_by(call: Callable[[], None]) -> tuple[list[Any], Exception | None]:
    """TensorFlow places a function at its first call, even if that call then fails."""
    collect_graphs, failure = private("eager.context").collect_graphs, None
    # A call that fails leaves its graph with TensorFlow, until any op succeeds.
    with collect_graphs():
        tf.raw_ops.NoOp()
    with collect_graphs() as graphs:
        try:
            call()
        except tf.errors.OpError as error:
            failure = error
            tf.raw_ops.NoOp()
    return graphs, failure
