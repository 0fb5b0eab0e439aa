"""The version orders whose own tools are too large to install for every change."""

import re

import pytest

from support.machine import public_data, sh, tool
from support.versions import NUMBERS, disagreements, dotted, make_pairs, maybe, our_order


def maven_parts(rng):
    words = ["alpha", "a", "b", "M", "RC", "cr", "SNAPSHOT", "Final", "ga", "sp", "jre", "v"]
    return [
        dotted(rng, [*NUMBERS, "01"], 1, 4),
        *(
            maybe(rng, rng.choice("-.") + rng.choice(words) + maybe(rng, rng.choice(NUMBERS)))
            for _ in range(2)
        ),
        maybe(rng, "-" + rng.choice(NUMBERS)),
    ]


def mavens_order(pairs):
    # Given versions, this class prints how each compares with the next.
    program = tool("java"), "-cp", "/usr/share/java/maven3-artifact.jar"
    main = "org.apache.maven.artifact.versioning.ComparableVersion"
    lines = sh(*program, main, *(version for pair in pairs for version in pair)).stdout.splitlines()
    signs = [["<", "==", ">"].index(line.split()[1]) - 1 for line in lines if line[0] == " "]
    return signs[::2]


def test_maven_order_is_mavens(project):
    pairs = make_pairs(maven_parts)
    assert not disagreements(pairs, our_order(project, "maven", pairs), mavens_order(pairs))


def test_published_maven_versions_are_in_mavens_order(project):
    """Only osv-scalibr's pairs are used: Maven 3.8.7 contradicts some of its answers."""
    text = "".join(path.read_text() for path in public_data("version-vectors").glob("maven-*"))
    # To imgbuild, "stable" and "1.5.X" name no one release, and so have no order.
    exact = r"((?![^\s]*\.X\b)(?=[^\s]*\d)[^\s#]+)"
    pairs = re.findall(rf"^{exact} [<=>] {exact}$", text, re.MULTILINE)
    assert not disagreements(pairs, our_order(project, "maven", pairs), mavens_order(pairs))


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("apk", "version.data"),
        ("cargo", "semver-*"),
        ("composer", "packagist-*"),
        ("cran", "cran-*"),
        ("gem", "rubygems-*"),
        ("golang", "semver-*"),
        ("hackage", "hackage-*"),
        ("hex", "semver-*"),
        ("nuget", "nuget-*"),
        ("pub", "pub-*"),
    ],
)
def test_published_vectors(project, kind, files):
    """The data set holds apk-tools' version.data, and osv-scalibr's semantic/testdata."""
    text = "".join(path.read_text() for path in public_data("version-vectors").glob(files))
    version = r"((?!dev-)[^\s#]+)"  # not Composer's branches, nor PHP's mark for any number
    claims = re.findall(rf"^{version} ([<=>]) {version}$", text, re.MULTILINE)
    # Each claim also in reverse, since most files hold only "<".
    pairs = [pair for a, _, b in claims for pair in ((a, b), (b, a))]
    theirs = [way * ("<=>".index(sign) - 1) for _, sign, _ in claims for way in (1, -1)]
    assert not disagreements(pairs, our_order(project, kind, pairs), theirs)
