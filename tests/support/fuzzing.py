"""Damage for the readers to meet: in a JSON tree, or in a file's bytes."""

import copy
import os

# CONTOURLAB_FUZZ=100 makes a hundred times as many tries.
EFFORT = int(os.environ.get("CONTOURLAB_FUZZ", "1"))
ODDITIES = (
    *(None, True, 0, -1, 2, 1e9, 10**30, 0.5, float("nan"), float("inf")),
    *("", "x", "auto", "<b>", "\0", [], [[]], [0], [[1, 2]], ["x"], {}, {"x": 1}),
)
_TOKENS = (
    b",",
    b";",
    b"\t",
    b"\n",
    b'"',
    b".",
    b"-",
    b"e999",
    b"NA",
    b"\0",
    b"\xff",
    b"1,000",
    b" ",
)


def _places(tree):
    if isinstance(tree, dict | list):
        for key in list(tree) if isinstance(tree, dict) else range(min(len(tree), 3)):
            yield tree, key
            yield from _places(tree[key])


def damaged_tree(tree, random):
    tree = copy.deepcopy(tree)
    parent, key = random.choice(list(_places(tree)))
    if random.random() < 0.2:
        del parent[key]
    else:
        parent[key] = copy.deepcopy(random.choice(ODDITIES))
    return tree


def damaged_bytes(data, random):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 5])):
        start = random.randrange(len(data) + 1)
        put = random.choice([*_TOKENS, b"", random.randbytes(1), data[start - 9 : start]])
        data[start : start + random.choice([0, 1, len(put), 7])] = put
    return bytes(data)
