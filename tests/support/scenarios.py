"""Small scenarios in one line."""

import simulator


def scenario(variables, ps=2, workers=2, **sections):
    """`variables` is a bundled model's name, a `model` section, or a list of variables."""
    model = {"variables": variables} if isinstance(variables, list) else variables
    return simulator.load({"cluster": {"ps": ps, "worker": workers}, "model": model, **sections})


def placed(variables, strategy=None, **options):
    return simulator.place(scenario(variables, **options), strategy)


def var(name, *shape, **fields):
    return {"name": name, "shape": list(shape), **fields}


def fixed(num_shards, **fields):
    return {"name": "fixed", "num_shards": num_shards, **fields}


def ps(task):
    return f"/job:ps/task:{task}"


def devices(placement):
    return {row.name: row.device for row in placement.variables}


def warnings_by_code(answer, code):
    return [warning for warning in answer.warnings if warning.code == code]
