"""`diff` orders 10,000 seeded pairs of versions as each ecosystem's own tool does."""

import json
import random
from collections import Counter
from pathlib import Path

from packaging.version import Version

from support.audit import diff, package
from support.machine import sh, tool

PAIRS = 10_000
NUMBERS = ["0", "1", "2", "9", "10", "11", "100", "20240101"]


def dotted(rng, words, least, most):
    return ".".join(rng.choices(words, k=rng.randint(least, most)))


def maybe(rng, text):
    return text if rng.random() < 0.4 else ""


def debian_parts(rng):
    tails = ["~", "~~", "~rc1", "+", "+b1", "+dfsg", "a", "Z", ".", ".0", "+deb12u10", "+deb12u9"]
    return [
        maybe(rng, rng.choice(["0:", "1:", "2:", "10:"])),
        dotted(rng, [*NUMBERS, "01", "99999999999999999999"], 1, 3),
        maybe(rng, "".join(rng.choices(tails, k=rng.randint(1, 2)))),
        maybe(rng, "-" + rng.choice(NUMBERS) + maybe(rng, rng.choice(tails))),
    ]


def python_parts(rng):
    def suffix(*words):
        return maybe(
            rng, rng.choice(["", ".", "-", "_"]) + rng.choice(words) + rng.choice(["", *NUMBERS])
        )

    return [
        maybe(rng, rng.choice(["v", "0!", "1!"])),
        dotted(rng, [*NUMBERS, "01"], 1, 4),
        suffix("a", "alpha", "b", "beta", "c", "RC", "pre", "preview"),
        suffix("post", "rev", "r"),
        suffix("dev"),
        maybe(rng, "+" + dotted(rng, ["1", "10", "02", "cpu", "CU121"], 1, 2)),
    ]


def npm_parts(rng):
    return [
        dotted(rng, NUMBERS, 2, 2),
        "." + rng.choice(NUMBERS),
        maybe(
            rng, "-" + dotted(rng, [*NUMBERS, "alpha", "beta", "rc", "RC", "1a", "a-b", "-"], 1, 3)
        ),
        maybe(rng, "+" + dotted(rng, ["1", "build", "001"], 1, 2)),
    ]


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
    order = [changed.get(f"p{n}", 0) for n in range(len(pairs))]
    assert all(Counter(order)[sign] > 50 for sign in (-1, 0, 1))
    return order


def disagreements(pairs, ours, theirs):
    return [case for case in zip(pairs, ours, theirs, strict=True) if case[1] != case[2]]


def test_debian_order_is_dpkgs(project):
    pairs = make_pairs(debian_parts)
    claims = "".join(
        f"{a} {('lt', 'eq', 'gt')[sign + 1]} {b}\n"
        for (a, b), sign in zip(pairs, our_order(project, "deb", pairs), strict=True)
    )
    script = 'while read -r claim; do "$0" --compare-versions $claim || echo "$claim"; done'
    assert sh("sh", "-c", script, tool("dpkg"), input=claims).stdout == ""


def test_python_order_is_packagings(project):
    pairs = make_pairs(python_parts)
    theirs = [(Version(a) > Version(b)) - (Version(a) < Version(b)) for a, b in pairs]
    assert not disagreements(pairs, our_order(project, "pypi", pairs), theirs)


def test_npm_order_is_semvers(project):
    pairs = make_pairs(npm_parts)
    script = """
        const semver = require('module').createRequire(process.argv[1])('semver');
        const pairs = JSON.parse(require('fs').readFileSync(0));
        console.log(JSON.stringify(pairs.map(([a, b]) => semver.compare(a, b))));
    """
    answer = sh(tool("node"), "-e", script, Path(tool("npm")).resolve(), input=json.dumps(pairs))
    assert not disagreements(pairs, our_order(project, "npm", pairs), json.loads(answer.stdout))
