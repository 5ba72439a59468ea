"""A live TensorFlow program to a Scenario.

`strategy` runs the program under ParameterServerStrategy with a second CPU device as its ps.
`graph` holds the step as TensorFlow then places it, `traffic` counts what crosses between the two
devices, `timing` times the worker's side, and `describe` puts it all in a config.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simulator.config.scenario import Scenario


def capture(build: Callable[[], tuple[Any, Any]]) -> Scenario:
    """Run a few steps of a training program on this machine, and describe them.

    `build` takes no arguments, creates the model inside it, and returns `(model, dataset)`: a
    compiled Keras model, or a function that trains on one batch; and a batched `tf.data.Dataset`,
    or a function that makes one. The scenario has 1 ps and 1 worker until it is varied.

    If the program raises, so does this: an InputError with the program's line, and its cause.
    """
    from simulator.capture.program import fresh_layer_names, require_tensorflow

    require_tensorflow()
    from simulator.capture.describe import describe

    with fresh_layer_names():
        return describe(build)
