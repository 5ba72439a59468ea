"""Jobs whose times are easy to work by hand: links carry 1 MB/s, and sizes are in MB."""

import simulator
from tests.support.scenarios import placed, ps, var

MB = 1_000_000
FAST = {"network": "1000 TB/s"}


def megabytes(name, size, on=None, **fields):
    pin = {} if on is None else {"device": ps(on)}
    return var(name, round(size * MB / 4), **pin, **fields)


def job(
    sizes, workers=1, *, hardware=None, transport="ideal", servers=None, racks=None, **workload
):
    """`sizes` has a variable, or just its MB, for each ps in turn."""
    variables = [
        size if isinstance(size, dict) else megabytes(f"v{index}", size)
        for index, size in enumerate(sizes)
    ]
    rules = dict(hardware or {})
    rules["default"] = {"network": "1 MB/s", **rules.get("default", {})}
    return placed(
        variables,
        ps=servers or len(sizes),
        workers=workers,
        hardware=rules,
        racks=racks,
        transport=transport,
        workload={"schedule": "phased"} | workload,
    )


def predicted(*arguments, **options):
    return simulator.predict(job(*arguments, **options))


def step_s(*arguments, **options):
    return predicted(*arguments, **options).timing.step_s


def worker(task):
    return f"/job:worker/task:{task}"


def ideal_but(**figures):
    return {"name": "ideal", **figures}
