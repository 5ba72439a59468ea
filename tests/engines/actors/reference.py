"""Sync training as a plain NumPy loop over whole variables, from the rules in the docs."""

import zlib

import numpy as np

import simulator
from simulator.engines.actors.program import Draw


def placed(variables, ps=2, workers=2, **settings):
    """Settings that are not sections of a config are the workload's."""
    sections = {"placement", "hardware", "racks", "transport"} & settings.keys()
    config = {name: settings.pop(name) for name in sections} | {
        "cluster": {"ps": ps, "worker": workers},
        "model": variables if isinstance(variables, str) else {"variables": variables},
        "workload": {"steps": 3, "warmup": 1, "mode": "sync", "schedule": "phased", **settings},
    }
    return simulator.place(simulator.load(config))


def split(shards, axis=0):
    return {"name": "fixed", "num_shards": shards, "axis": axis}


def first_value(variable):
    dtype = np.dtype("uint64" if variable.dtype == "string" else variable.dtype)
    if variable.init is not None or dtype.kind in "biu":
        return np.full(variable.shape, variable.init or 0).astype(dtype)
    cycle = np.random.default_rng(zlib.crc32(variable.name.encode())).uniform(-0.05, 0.05, 65537)
    return np.resize(cycle, variable.shape).astype(dtype)


def numpy_loop(placement, gradient=lambda x: x, in_time=None):
    """Each variable's final value. `in_time` has the workers whose gradients each step takes."""
    scenario, finals = placement.scenario, []
    workload, everyone = scenario.workload, range(len(scenario.workers))
    for position, variable in enumerate(scenario.model.variables):
        weights, state, updates = first_value(variable), {}, 0
        for step in range((workload.warmup + workload.steps) * variable.trainable):
            x, workers = weights.astype(np.float64), in_time[step] if in_time else everyone
            g, named = gradient(x), np.ones(x.shape, bool)
            if variable.lookup:
                uses = _mean_uses(scenario, position, step, workers)
                g = (g.T * uses).T
                named = (named.T * (uses > 0)).T | (variable.lookup.gradient == "dense")
            for _ in range(variable.pushes):
                updates += 1
                x = _update(scenario.optimizer_of(variable), state, x, g, named, updates)
            weights = np.asarray(x).astype(weights.dtype)
        finals.append(weights)
    return finals


def _mean_uses(scenario, position, step, workers):
    """Of each row, over the workers' accelerators."""
    variable, uses = scenario.model.variables[position], []
    draw = Draw(position, variable.lookup, variable.shape[0], shards=1)
    for n in workers:
        for ids in draw.ids(scenario.workload.seed, n, step, scenario.workers[n].accelerators):
            counts = np.bincount(ids, minlength=draw.rows)
            uses.append(counts > 0 if variable.lookup.dedup is True else counts)
    return np.mean(uses, axis=0)


def _update(optimizer, state, x, g, named, t):
    """TensorFlow's rules at their default settings. Only Adam moves rows that were not named."""
    rate = optimizer["learning_rate"]
    named = named | (optimizer.name == "adam")

    def slot(name, first, rule):
        old = state.get(name, first)
        state[name] = np.where(named, rule(old), old)
        return state[name]

    match optimizer.name:
        case "sgd":
            moved = x - rate * g
        case "momentum":
            moved = x - rate * slot("velocity", 0, lambda v: 0.9 * v + g)
        case "adagrad":
            moved = x - rate * g / np.sqrt(slot("sum", 0.1, lambda s: s + g * g))
        case "rmsprop":
            moved = x - rate * g / np.sqrt(slot("mean", 1, lambda s: 0.9 * s + 0.1 * g * g) + 1e-10)
        case "adam" | "lazy_adam":
            m = slot("m", 0, lambda m: 0.9 * m + 0.1 * g)
            v = slot("v", 0, lambda v: 0.999 * v + 0.001 * g * g)
            moved = x - rate * np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (np.sqrt(v) + 1e-8)
        case "ftrl":
            before = np.sqrt(state.get("sum", 0.1))
            after = np.sqrt(slot("sum", 0.1, lambda s: s + g * g))
            moved = -slot("linear", 0, lambda z: z + g - (after - before) / rate * x) * rate / after
    return np.where(named, moved, x)


def assert_same_weights(found, expected):
    assert [(a.dtype, a.shape) for a in found] == [(a.dtype, a.shape) for a in expected]
    for ours, theirs in zip(found, expected, strict=True):
        rtol = 1e-2 if ours.itemsize == 2 else 1e-4
        np.testing.assert_allclose(ours.astype(complex), theirs.astype(complex), rtol, atol=1e-6)


def traffic(answer, prefix=""):
    """Sent and received bytes by device, of a placement or a result."""
    rows = answer.to_dict()["tasks"]
    return {
        row["device"]: (row[f"{prefix}sent_bytes"], row[f"{prefix}received_bytes"]) for row in rows
    }
