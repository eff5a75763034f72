"""Embeddings as 16-bit integers, side by side in tiles, so that one instruction serves many.

On the grid a coordinate is a whole number of steps, so this arithmetic is exact.
"""

import numpy as np

from cfgdb.index.arrays import GRID, Counts, Vectors, Words, inlined, kernel
from cfgdb.index.lanes import WIDTH, Lanes, as_floats, dot_pairs, load, repeat, store

ROWS = 4
"""How many embeddings meet a tile at once: as many as have room in the registers."""


@kernel
def packed(vectors: Vectors, entries: Counts) -> Words:
    """A row for each entry: its coordinates in pairs, and last its squared length, all in steps.

    Zero rows pad it to a multiple of ROWS.
    """
    width = vectors.shape[1]
    words = np.zeros((len(entries) + -len(entries) % ROWS, (width + 1) // 2 + 1), np.int32)
    steps = words.view(np.int16)
    for row, entry in enumerate(entries):
        length = np.float32(0)
        for axis in range(width):
            coordinate = vectors[entry, axis] * np.float32(1 / GRID)
            steps[row, axis] = np.int32(coordinate)
            length += coordinate * coordinate
        words[row, -1] = length
    return words


@kernel
def tiled(vectors: Vectors, entries: Counts) -> Words:
    """The rows of `packed` as the columns of tiles, of shape (tiles, words, WIDTH)."""
    words = packed(vectors, entries)
    tiles = np.zeros((-(-len(entries) // WIDTH), words.shape[1], WIDTH), np.int32)
    for row in range(len(entries)):
        for word in range(words.shape[1]):
            tiles[row // WIDTH, word, row % WIDTH] = words[row, word]
    return tiles


@inlined
def products(
    tiles: Words, tile: int, rows: Words, row: int, start: int, stop: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The dot products of a tile with ROWS packed rows, over the words from start to stop."""
    a = b = c = d = repeat(np.int32(0))
    for word in range(np.uint64(start), np.uint64(stop)):
        column = load(tiles, (tile * tiles.shape[1] + np.int64(word)) * WIDTH)
        a += dot_pairs(column, repeat(rows[row, word]))
        b += dot_pairs(column, repeat(rows[row + 1, word]))
        c += dot_pairs(column, repeat(rows[row + 2, word]))
        d += dot_pairs(column, repeat(rows[row + 3, word]))
    return a, b, c, d


@inlined
def squared_distances(tiles: Words, tile: int, rows: Words, row: int, dots: Lanes) -> Lanes:
    lengths = load(tiles, ((tile + 1) * tiles.shape[1] - 1) * WIDTH) + repeat(rows[row, -1])
    return as_floats(lengths - dots - dots) * repeat(np.float32(GRID * GRID))


@kernel
def node_distances(query: Words, vectors: Vectors, entries: Counts) -> Vectors:
    """Squared distances from entries to a tiled query, of shape (entries, query) and padding."""
    rows = packed(vectors, entries)
    distances = np.empty((len(rows), len(query) * WIDTH), np.float32)
    for row in range(0, len(rows), ROWS):
        for tile in range(len(query)):
            at = row
            for dots in products(query, tile, rows, row, 0, rows.shape[1] - 1):
                found = squared_distances(query, tile, rows, at, dots)
                store(distances, (at * len(query) + tile) * WIDTH, found)
                at += 1
    return distances
