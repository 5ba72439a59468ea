"""Seeded ids of the shapes that real data has, and direct counts to hold a summary against."""

import numpy as np

from simulator.model.summarize import Tally, count_rows
from simulator.model.summary import read_summary

ROWS = 100_003


def power_law(random, shape, exponent=1.05, rows=ROWS):
    below = np.cumsum(np.arange(1.0, rows + 1) ** -exponent)
    return np.searchsorted(below, random.random(shape) * below[-1])


def hashed(random, examples):
    return random.permutation(ROWS)[power_law(random, (examples, 4))]


def padded(random, examples):
    history = random.permutation(ROWS)[power_law(random, (examples, 12))]
    history[np.arange(12) >= random.integers(1, 13, (examples, 1))] = 0
    return history


def log_normal(random, examples):
    weights = random.lognormal(0, 2, ROWS)
    return random.choice(ROWS, (examples, 3), p=weights / weights.sum())


def crowded(random, examples):
    return random.lognormal(6, 1.2, (examples, 3)).astype(int).clip(0, ROWS - 1)


def repeated(random, examples):
    """Each example has a few ids, several times each."""
    few = random.permutation(ROWS)[power_law(random, (examples, 3), 0.8)]
    return np.take_along_axis(few, random.integers(3, size=(examples, 8)), axis=1)


SHAPES = {
    "uniform": lambda random, examples: random.integers(ROWS, size=(examples, 2)),
    "oldest_hottest": lambda random, examples: power_law(random, (examples, 4)),
    "newest_hottest": lambda random, examples: ROWS - 1 - power_law(random, (examples, 4), 1.2),
    "multiples_of_ten": lambda random, examples: 10 * power_law(random, (examples, 2), 0.5, 10_000),
    **{each.__name__: each for each in (hashed, padded, log_normal, crowded, repeated)},
}


def make(shape, examples, seed=0):
    """One line of ids for each example."""
    return SHAPES[shape](np.random.default_rng(seed), examples)


def summarized(examples, rows=ROWS, shards=1):
    """Through the written form, and in several chunks."""
    tally = Tally(rows)
    for chunk in np.array_split(examples, 3):
        example_of_id = np.repeat(np.arange(len(chunk)), chunk.shape[1])
        tally.add(count_rows(chunk.ravel(), example_of_id, len(chunk), rows))
    return read_summary(tally.summary(len(examples), shards).to_dict())


def shuffled_batches(examples, batch_size, epochs=1):
    random = np.random.default_rng(1)
    whole = len(examples) // batch_size * batch_size
    for _ in range(epochs):
        yield from random.permutation(examples)[:whole].reshape(-1, batch_size * examples.shape[1])


def mean_by_row(batches, unique, rows=ROWS):
    steps = [np.unique(batch) if unique else batch for batch in batches]
    return np.bincount(np.concatenate(steps), minlength=rows) / len(steps)


def chance_by_row(examples, batch_size):
    """That a batch of distinct examples has the row: the hypergeometric law."""
    ordered = np.sort(examples)
    seen = np.bincount(ordered[np.diff(ordered, prepend=-1) > 0], minlength=ROWS)
    missed = np.cumprod((1 - batch_size / np.arange(len(examples), 0, -1)).clip(0))
    return 1 - np.append(1, missed)[seen]


def by_shard(by_row, shards, routing):
    if routing == "mod":
        return np.bincount(np.arange(len(by_row)) % shards, by_row)
    return np.array([part.sum() for part in np.array_split(by_row, shards)])
