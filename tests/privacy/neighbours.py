"""A search of neighbouring tables for the largest change in what a mechanism adds noise to."""

from itertools import product

import numpy as np

from curator.privacy.sums import block_sums, chunks_of, clipped, complete_rows

AWKWARD = [np.nan, np.inf, -np.inf, 0.0, 5e-324, 1.7e308, -1.7e308]


def exact_sums(mechanism, columns, rows, seed=0):
    """The sums of (n, columns) `rows`. One seed sends row i of any table to the same block."""
    table = dict(zip(columns, np.reshape(rows, (-1, len(columns))).T.astype(float), strict=True))
    return sums_of(mechanism, chunks_of(clipped(table, columns), complete_rows(table)), seed)


def sums_of(mechanism, chunks, seed=0):
    request = [(mechanism.parts, mechanism.blocks)]
    return block_sums(chunks, request, np.random.default_rng(seed).bytes)[0]


def noised_integers(mechanism, tables, seed=0):
    """What each table hands to the noise in all rounds, if all get the first one's answers."""
    if not mechanism.parts[0].adaptive:
        return np.array([mechanism.prepare(each).ravel() for each in tables], float)
    rng, answers, inputs = np.random.default_rng(seed), [], []
    for sums in tables:
        asked = []

        def answer(values, asked=asked):
            if len(asked) == len(answers):
                answers.append(mechanism.noise.simulate(values, rng))
            asked.append(values)
            return answers[len(asked) - 1]

        mechanism.measure(sums, answer)
        inputs.append(np.concatenate(asked))
    return np.array(inputs, float)


def largest_distance(mechanism, sums, add_remove=False):
    """Among the sums of a table and of it with each further unit, as a share of the sensitivity."""
    inputs = noised_integers(mechanism, sums)
    others, order = np.unique(inputs, axis=0), getattr(mechanism.noise, "norm", np.inf)
    starts = inputs[:1] if add_remove else others
    largest = max(np.linalg.norm(others - start, order, axis=1).max() for start in starts)
    return largest / mechanism.noise.sensitivity


def largest_change(mechanism, columns, values, sizes=(0, 1, 7), add_remove=False):
    """The largest change found, as a share of the sensitivity that the noise is scaled to.

    The last row of a table takes every combination of `values`, which lists some for each column,
    and then awkward values a cell at a time. The other rows, `sizes` of them, are drawn from these.
    """
    rng = np.random.default_rng(0)
    rows = np.array(list(product(*(values[name] for name in columns))), dtype=float)
    awkward = rows[rng.integers(len(rows), size=len(AWKWARD) * len(columns))]
    for row, (column, value) in zip(awkward, product(range(len(columns)), AWKWARD), strict=True):
        row[column] = value
    rows = np.vstack([rows, awkward])
    largest = 0.0
    for size in sizes:
        others = rows[rng.integers(len(rows), size=size)]
        tables = [others, *(np.vstack([others, row]) for row in rows)]
        sums = [exact_sums(mechanism, columns, table) for table in tables]
        largest = max(largest, largest_distance(mechanism, sums, add_remove))
    return largest
