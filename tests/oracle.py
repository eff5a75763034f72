"""Δ from its definition, with SciPy. It reads only `embeddings`, `concepts` and SHOW INDEX."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cfgdb.cfql import quote_name


def term(query, hit, substitute, delete, insert):
    costs = np.minimum(substitute * cdist(query, hit, "sqeuclidean"), delete + insert)
    surplus = len(hit) - len(query)
    return costs[linear_sum_assignment(costs)].sum() + max(surplus * insert, -surplus * delete)


def nodes_and_factors(embeddings, concepts):
    nodes, concepts = np.array(embeddings), np.array(concepts)
    return nodes, np.array([nodes[concepts == each].mean(axis=0) for each in np.unique(concepts)])


class Oracle:
    """A collection as it was when the oracle was made."""

    PAGE = 2000

    def __init__(self, db, collection):
        name = quote_name(collection)
        (index,) = db.query(f"SHOW INDEX ON {name}").rows
        self.penalties = [
            [index[f"{level}_{edit}"] for edit in ("substitute", "delete", "insert")]
            for level in ("node", "factor")
        ]
        self.graphs, self.concepts = {}, {}
        for offset in range(0, index["graphs"], self.PAGE):
            page = f"SELECT id, embeddings, concepts FROM {name} LIMIT {self.PAGE} OFFSET {offset}"
            for row in db.query(page).rows:
                self.graphs[row["id"]] = nodes_and_factors(row["embeddings"], row["concepts"])
                self.concepts[row["id"]] = np.array(row["concepts"])

    def distance(self, query, hit, term=term):
        levels = zip(self.graphs[query], self.graphs[hit], self.penalties, strict=True)
        return sum(term(ours, theirs, *penalties) for ours, theirs, penalties in levels)

    def nearest(self, query, candidates, limit=None):
        """(distance, id) pairs, nearest first."""
        distances = ((self.distance(query, hit), hit) for hit in candidates if hit != query)
        return sorted((round(float(distance), 4), hit) for distance, hit in distances)[:limit]
