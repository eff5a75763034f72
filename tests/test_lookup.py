"""The hash table of embeddings against a dict."""

import numpy as np

from cfgdb.index.arrays import on_grid
from cfgdb.index.lookup import Lookup, distinct


def embeddings(random, count):
    return on_grid(random.integers(-2, 3, (count, 5)) / 8)


def test_entries_are_numbered_as_they_come_through_growth_and_failed_writes():
    random = np.random.default_rng(0)
    lookup, known = Lookup(), distinct(embeddings(random, 20))[1]
    for _ in range(60):
        arriving = embeddings(random, random.integers(100))
        entries, new = lookup.enter(known, arriving)
        expected = list(dict.fromkeys(map(tuple, [*known, *arriving])))
        assert list(map(tuple, [*known, *new])) == expected
        assert np.array_equal(np.vstack([known, new])[entries], arriving)
        if random.random() < 0.7:
            known = np.vstack([known, new])
