"""Awkward values, and a way to put them anywhere in a JSON document."""

from copy import deepcopy

NUMBERS = [0, 1, -1, 2, 0.5, -0.0, 1e-320, 1e-9, 1e9, 1e39, 1e150, -1e150, 1e308, -1e308]
NUMBERS += [2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
TEXTS = ["", " ", "0", "g1", "C", "label", "é", "😀", "a\0b", "\n", "\x1b[2J", "%", "_", "\\", "'"]
TEXTS += ["`", "<svg/>&", "{0}", "%s", "\uffff", "x" * 501, "CCO", "c1ccccc1", "[H][H]", "*", "."]
STORABLE = [*NUMBERS, *TEXTS, True, False, None]
ODD = [*STORABLE, 2**63, 2**64, 10**400, float("nan"), float("inf"), "\ud800"]
ODD += [[], {}, [[]], [None], [1, "a"], [0.5, 2**64], [True], {"": 1}, {"id": 0}, {"a": {"b": []}}]
KEYS = ["id", "label", "properties", "smiles", "directed", "nodes", "edges", "features", "weight"]
KEYS += ["source", "target", "distance", "graph", "query", "node_count", ""]

SMILES = ["C", "CCO", "c1ccccc1O", "[Na+].[Cl-]", "C[C@H](N)C(=O)O", "F/C=C/F", "[2H]O[2H]", "[H+]"]
SMILES += ["N->[Fe+2]<-N", "*c1cc[nH]c1", "C12C3C4C1C5C2C3C45", "[CH3:1][O-]", "C$C", "C~C", "C:C"]
SMILES += ["CC |$;R$|", "O=[N+]([O-])c1ccncc1"]


def mutated(random, document):
    """A copy with one part replaced, dropped, repeated or added."""
    root = [deepcopy(document)]
    holder, key = random.choice(list(_places(root)))
    odd = deepcopy(random.choice(ODD))
    match random.randrange(6), holder:
        case 0, _ if holder is not root:
            del holder[key]
        case 1, list():
            holder.append(deepcopy(holder[key]))
        case ((1 | 2), dict()):
            holder[random.choice(KEYS)] = odd
        case _ if key == "smiles" and isinstance(holder[key], str):
            holder[key] = spliced(random, holder[key], random.choice(SMILES))
        case _:
            holder[key] = odd
    return root[0]


def spliced(random, first, second):
    """The first sequence, with a short stretch replaced by one of the second."""
    cut, start = random.randint(0, len(first)), random.randint(0, len(second))
    inserted = second[start : start + random.randrange(4)]
    return first[:cut] + inserted + first[cut + random.randrange(3) :]


def _places(holder):
    for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
