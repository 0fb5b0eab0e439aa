"""The ref that was built: how the provenance records it, and how a policy demands it."""

import pytest

from support.checkout import ORIGIN, commit_recipe, git
from support.gate import KEYS, PROVENANCE, SIGNATURE

MAIN, OLD_PROVENANCE = "refs/heads/main", "https://slsa.dev/provenance/v0.2"
DETACH = "checkout --detach; branch -D main"


def demanding(**rules):
    lines = "".join(f'{key} = "{value}"\n' for key, value in rules.items())
    return {"policy": f"{KEYS}[provenance]\n{lines}"}


@pytest.mark.parametrize(
    ("commands", "refs"),
    [
        ("tag -a v1 -m one; branch other", [MAIN, "refs/tags/v1"]),
        ("checkout -b feature", ["refs/heads/feature"]),
        ("checkout --detach", [MAIN]),
        (
            f"{DETACH}; update-ref refs/remotes/origin/main HEAD;"
            "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main",
            [MAIN],
        ),
        (f"{DETACH}; tag v1", ["refs/tags/v1"]),
        (f"{DETACH}; update-ref refs/remotes/pull/7/merge HEAD", ["refs/pull/7/merge"]),
        (f"{DETACH}; update-ref refs/remotes/fork/main HEAD", []),
        ("checkout --detach; commit --allow-empty -m more", []),
    ],
)
def test_the_provenance_records_the_ref(gate, commands, refs):
    commit_recipe(gate)
    for command in commands.split(";"):
        git(gate, *command.split())
    gate.build()
    definition = gate.evidence().statement(PROVENANCE)["predicate"]["buildDefinition"]
    source = definition["externalParameters"]["source"]
    assert source.get("ref") == (refs[0] if refs else None)
    assert source.get("otherRefs", []) == refs[1:]
    for rules in (demanding(ref=MAIN), demanding(source=f"{ORIGIN}@{MAIN}")):
        gate.verdict("out", accepted=MAIN in refs, **rules)


def test_the_spellings_of_a_ref(gate):
    commit_recipe(gate)
    git(gate, "tag", "v1.2")
    gate.build()
    for ref in ("main", "refs/tags/v1.*", git(gate, "rev-parse", "HEAD")):
        assert f"({MAIN})" in gate.accepts("out", **demanding(ref=ref))
        gate.accepts("out", **demanding(source=f"{ORIGIN}.git@{ref}"))
    for ref in ("v1.2", "mai", "refs/heads/main/x", "refs/tags/main", ""):
        assert "it was built from" in gate.rejects("out", **demanding(ref=ref))
    gate.rejects("out", **demanding(source=f"{ORIGIN}@refs/heads/next", ref=MAIN))
    gate.rejects("out", **demanding(source=f"{ORIGIN}@{MAIN}", ref="next"))


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (PROVENANCE, {"workflow": {"repository": ORIGIN, "ref": MAIN}}),
        (PROVENANCE, {"buildConfigSource": {"repository": f"git+{ORIGIN}", "ref": MAIN}}),
        (PROVENANCE, {"source": ORIGIN, "CI_COMMIT_BRANCH": "main"}),
        (PROVENANCE, {"source": ORIGIN, "variables": {"CI_COMMIT_BRANCH": "main"}}),
        (PROVENANCE, {"configSource": {"uri": f"{ORIGIN}.git#{MAIN}:docker"}}),
        (OLD_PROVENANCE, {"configSource": {"uri": f"git+{ORIGIN}@{MAIN}"}}),
    ],
)
def test_another_builders_ref_is_enforced(gate, kind, parameters):
    gate.build()
    evidence = gate.evidence()
    run = {"builder": {"id": "urn:example:ci"}}
    definition = {"buildType": "urn:example:job", "externalParameters": parameters}
    predicate = {"buildDefinition": definition, "runDetails": run}
    if kind == OLD_PROVENANCE:
        predicate = {"buildType": "urn:example:job", "invocation": parameters, **run}
    statement = evidence.statement(PROVENANCE) | {"predicateType": kind, "predicate": predicate}
    evidence.replace(PROVENANCE, evidence.sign(statement, "build"))
    evidence.remove(SIGNATURE)
    (gate.path / "out/provenance.json").unlink()
    gate.accepts("out", **demanding(source=ORIGIN))
    gate.accepts("out", **demanding(source=f"{ORIGIN}@{MAIN}"))
    for rules in (demanding(source=f"{ORIGIN}@refs/heads/next"), demanding(ref="refs/heads/next")):
        assert f"built from {MAIN}, not refs/heads/next" in gate.rejects("out", **rules)
