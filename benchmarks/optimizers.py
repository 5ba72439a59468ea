"""What one update takes in TensorFlow, beside what `OptimizerSpec` says.

Run as `python -m benchmarks.optimizers` on Linux, with tf_keras. It measures twice, since oneDNN
pools TensorFlow's memory. With the pool, the time counts the passes, in units of plain SGD's one.
Without it, and with a variable too large for malloc to recycle, page faults count the
allocations, and the peak resident size the temporaries.
"""

from __future__ import annotations

import multiprocessing
import os
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from simulator.kernels.optimizer_spec import SETTINGS_BY_API, OptimizerSpec

ROWS, WIDTH, IDS, UPDATES = 160_000, 64, 256, 5
BYTES = ROWS * WIDTH * 4
SPECS = [
    OptimizerSpec(name, api=api, is_keras_legacy=api == "legacy")
    for api, names in SETTINGS_BY_API.items()
    for name in names
    if name not in ("lazy_adam", "momentum")
]
CASES = [(spec, sparse) for spec in SPECS for sparse in (False, True)]


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def measure(spec: OptimizerSpec, sparse: bool) -> tuple[float, float, float]:
    """One update's CPU time, and its allocations and temporaries in sizes of the variable."""
    import tensorflow as tf
    import tf_keras

    library = tf_keras.optimizers if spec.api == "keras" else tf_keras.optimizers.legacy
    optimizer, variable = getattr(library, spec.class_name)(), tf.Variable(tf.ones([ROWS, WIDTH]))
    ids, shape = tf.range(IDS, dtype=tf.int64) * 7, tf.constant([ROWS, WIDTH], tf.int64)

    @tf.function
    def update(gradient):
        if sparse:
            gradient = tf.IndexedSlices(gradient + tf.gather(variable, ids), ids, shape)
        optimizer.apply_gradients([(gradient, variable)])

    gradient = tf.ones([IDS if sparse else ROWS, WIDTH])
    for _ in range(2):
        update(gradient)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, faults = resident_bytes("VmRSS"), resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    times_s = []
    for _ in range(UPDATES):
        start_s = time.process_time()
        update(gradient)
        times_s.append(time.process_time() - start_s)
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults
    return (
        statistics.median(times_s),
        faults * resource.getpagesize() / UPDATES / BYTES,
        (resident_bytes("VmHWM") - before) / BYTES,
    )


def measure_all(pooled: bool) -> list[tuple[float, float, float]]:
    os.environ.update(
        TF_ENABLE_ONEDNN_OPTS=str(int(pooled)),
        TF_NUM_INTRAOP_THREADS="1",
        TF_NUM_INTEROP_THREADS="8",
        TF_CPP_MIN_LOG_LEVEL="3",
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return list(process.map(measure, *zip(*CASES, strict=True)))


def main() -> None:
    pooled, fresh = measure_all(pooled=True), measure_all(pooled=False)
    pass_s = pooled[0][0]
    print(f"One pass: {BYTES / pass_s / 1e9:.1f} GB/s. Each pair is measured / modelled.")
    print(f"{'':24}{'passes':>12}{'allocations':>14}{'temporaries':>14}")
    for (spec, sparse), (time_s, *_), (_, allocations, peak) in zip(
        CASES, pooled, fresh, strict=True
    ):
        share = IDS / ROWS if sparse and not spec.rewrites_whole_table else 1
        pairs = (
            (time_s / pass_s, spec.passes(sparse)),
            (allocations, spec.allocations(sparse)),
            (peak, spec.temporaries(sparse)),
        )
        title = f"{spec.api} {spec.name}, {'sparse' if sparse else 'dense'}"
        print(f"{title:22}", *(f"{real:8.1f} /{ours * share:3.0f}" for real, ours in pairs))


if __name__ == "__main__":
    main()
