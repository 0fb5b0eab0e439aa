"""`diff` orders 10,000 seeded pairs of versions as each ecosystem's own tool does."""

import json
from pathlib import Path

import rattler
from packaging.version import Version

from support.machine import sh, tool
from support.versions import NUMBERS, disagreements, dotted, make_pairs, maybe, our_order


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


def rpm_parts(rng):
    tails = ["~", "~rc1", "^", "^git2", "a", "Z", "_", "+", ".0", ".el9", ".el9_4"]
    return [
        maybe(rng, rng.choice(["0:", "1:", "10:"])),
        dotted(rng, [*NUMBERS, "01", "99999999999999999999"], 1, 3),
        maybe(rng, "".join(rng.choices(tails, k=rng.randint(1, 2)))),
        "-" + rng.choice(NUMBERS) + maybe(rng, rng.choice(tails)),
    ]


def conda_parts(rng):
    words = ["a", "b", "rc", "RC", "dev", "post", "g"]
    return [
        maybe(rng, rng.choice(["0!", "1!"])),
        dotted(rng, [*NUMBERS, "01"], 2, 4),  # without a dot, some would read as commits
        maybe(rng, rng.choice(["", ".", "_"]) + rng.choice(words) + rng.choice(["", *NUMBERS])),
        maybe(rng, "+" + dotted(rng, ["0", "1", "10", "cpu"], 1, 2)),
    ]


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


def test_rpm_order_is_rpms(project):
    pairs = make_pairs(rpm_parts)
    script = 'for l in io.lines() do print(rpm.vercmp(l:match("(%S+) (%S+)")) .. " ") end'
    lines = "".join(f"{a} {b}\n" for a, b in pairs)
    answer = sh(tool("rpm"), "--eval", f"%{{lua: {script}}}", input=lines)
    theirs = [int(word) for word in answer.stdout.split()]
    assert not disagreements(pairs, our_order(project, "rpm", pairs), theirs)


def test_conda_order_is_rattlers(project):
    pairs = make_pairs(conda_parts)
    versions = ((rattler.Version(a), rattler.Version(b)) for a, b in pairs)
    theirs = [(a > b) - (a < b) for a, b in versions]
    assert not disagreements(pairs, our_order(project, "conda", pairs), theirs)
