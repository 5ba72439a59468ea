"""Each optimizer of `api: keras`, and the real one that it stands for."""

from simulator.kernels.optimizer_spec import SETTINGS_BY_API, OptimizerSpec


def keras(name, **settings):
    return OptimizerSpec(name, tuple(settings.items()), "keras")


KERAS_SPECS = [
    *map(keras, SETTINGS_BY_API["keras"]),
    keras("momentum", use_nesterov=True),
    keras("rmsprop", momentum=0.5),
    keras("rmsprop", centered=True),
    keras("rmsprop", centered=True, momentum=0.5, decay=0.8),
    keras("adamw", weight_decay=0.5, learning_rate=0.1, beta1=0.7),
    keras("ftrl", l1_regularization_strength=0.5, l2_shrinkage_regularization_strength=0.1),
]
_KERAS_NAMES = {"beta1": "beta_1", "beta2": "beta_2", "decay": "rho", "use_nesterov": "nesterov"}


def in_keras(spec):
    """Only the settings given are passed, so that Keras's own defaults check ours."""
    import tf_keras

    library = tf_keras.optimizers if spec.api == "keras" else tf_keras.optimizers.legacy
    settings = {_KERAS_NAMES.get(name, name): value for name, value in spec.settings}
    if spec.name == "momentum":
        settings.setdefault("momentum", 0.9)
    return getattr(library, spec.class_name)(**settings)
