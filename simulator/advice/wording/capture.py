"""What `capture` saw of a program and could not put in its config."""

from __future__ import annotations

from collections.abc import Sequence

from simulator.parsing.errors import quoted
from simulator.parsing.units import format_bytes, format_count, format_seconds


def captured_without_xla() -> str:
    return (
        "The step was captured without `jit_compile`, since XLA cannot use variables on other "
        "tasks. Turn it off for the real job too, or compile only functions of plain tensors."
    )


def captured_without_pins() -> str:
    return (
        "The program names tasks with `tf.device`. ParameterServerStrategy overrules that for "
        "variables, so the config has no pins. To force one, give it a `device` and `export`."
    )


def captured_loss_scaling() -> str:
    return (
        "tf_keras refuses loss scaling under ParameterServerStrategy, so this program would not "
        "start there. Use `mixed_bfloat16`, which needs none, or all-reduce."
    )


def captured_one_step_of_many(steps: int) -> str:
    return (
        f"The model has steps_per_execution={steps}, and the config describes one step. The "
        "traffic is the same, but the coordinator has less to do than is predicted."
    )


def captured_outside_variables(names: Sequence[str]) -> str:
    return (
        f"The step uses {format_count(len(names), 'variable')} that the function did not create, "
        f"such as {quoted(names[0])}. The config leaves those out, as a strategy would leave them "
        "on the coordinator. Create them inside the function."
    )


def captured_function_on_ps(name: str) -> str:
    return (
        f"TensorFlow runs the function {quoted(name)} beside its variables. The config has "
        "neither its work nor the reads inside it."
    )


def captured_mutable_table() -> str:
    return (
        "The step writes to a mutable hash table, which is not a variable, so the config leaves "
        "it out. Add it as a variable with a `lookup` and its `row_overhead`."
    )


def captured_own_update() -> str:
    return (
        "The step updates trainable variables without an optimizer. The config charges those "
        "updates as plain SGD."
    )


def captured_other_optimizer(real: str, written: str) -> str:
    return (
        f"placesim has no figures for the optimizer {quoted(real)}. The config has the nearest, "
        f"{written}, with the slots that were seen, so the update's time and peak are estimates."
    )


def captured_other_update(name: str, rewrites: bool, written: str) -> str:
    if rewrites:
        return (
            f"Each update rewrites all of {quoted(name)}, as weight decay or a moving average "
            f"does, but {written} is charged only for the rows looked up. Its ps is busier than "
            "is predicted."
        )
    return (
        f"Each update writes only the rows of {quoted(name)} that were looked up, but {written} "
        "is charged for the whole table. Its ps is less busy than is predicted."
    )


def captured_uneven_steps(name: str, way: str, mean: float, written: int) -> str:
    return (
        f"{quoted(name)} is {way} {mean:.2g} times in the mean step, as under a condition or in "
        f"a loop whose length varies. The config says {written}."
    )


def captured_partial_write(name: str) -> str:
    return f"A step writes only some rows of {quoted(name)}, but the config pushes it whole."


def captured_some_casts(name: str) -> str:
    return (
        f"The program casts {quoted(name)} on its ps, but `wire_dtype` is for all weights and both "
        "ways. The config sends every variable in its own type, so its traffic is off."
    )


def captured_other_traffic(size_bytes: float, of: float) -> str:
    return (
        f"{format_bytes(size_bytes)} of a step's {format_bytes(of)} cross to or from ops that the "
        "program placed on a ps. They are no variable's, so the config leaves them out."
    )


def captured_few_batches(batches: int, enough: int) -> str:
    return (
        f"The dataset ended after {batches} of the {enough} batches that a fair summary of its "
        "ids needs, so each shard's load is rough. Capture with more data."
    )


def captured_slow_input(input_s: float, step_s: float) -> str:
    return (
        f"The input pipeline takes {format_seconds(input_s)} for a batch and the step only "
        f"{format_seconds(step_s)}, so `compute` is the pipeline's time. Batch before you shuffle "
        "or map, or lower `compute` if the real job's input is quicker."
    )
