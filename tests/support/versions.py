"""Seeded pairs of versions, and imgbuild's order of them."""

import random

from support.audit import diff, package

PAIRS = 10_000
NUMBERS = ["0", "1", "2", "9", "10", "11", "100", "20240101"]


def dotted(rng, words, least, most):
    return ".".join(rng.choices(words, k=rng.randint(least, most)))


def maybe(rng, text):
    return text if rng.random() < 0.4 else ""


def make_pairs(parts):
    """The second version keeps most parts of the first, so that late parts get to decide."""
    rng, pairs = random.Random(1), []
    while len(pairs) < PAIRS:
        first = parts(rng)
        second = [
            rng.choice([own, own, other]) for own, other in zip(first, parts(rng), strict=True)
        ]
        if first != second:
            pairs.append(("".join(first), "".join(second)))
    return pairs


def our_order(project, kind, pairs):
    sides = (
        [package(kind, f"p{n}", pair[side]) for n, pair in enumerate(pairs)] for side in (0, 1)
    )
    signs = {"upgraded": -1, "downgraded": 1, "replaced": 0}
    changed = {c["name"]: signs[c["kind"]] for c in diff(project, *sides)["changed"]}
    return [changed.get(f"p{n}", 0) for n in range(len(pairs))]


def disagreements(pairs, ours, theirs):
    assert set(theirs) >= {-1, 1}
    return [case for case in zip(pairs, ours, theirs, strict=True) if case[1] != case[2]]
