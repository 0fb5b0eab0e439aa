"""A base that must be signed, by the recipe's word or the mirror's."""

import json

import pytest

from support.gate import files_recipe
from support.keyless import sign_build, trust
from support.sigstore import ISSUER, MAIN, REPOSITORY, job

CHILD = '[image]\nname = "child"\n[base]\nmirror = "images"\nimage = "base:1"\n'
IDENTITY = (
    f'{{ issuer = "{ISSUER}", subject = "{REPOSITORY}/*@{MAIN}", trusted_root = "root.json" }}'
)
UNSIGNED = "is not signed by the required signer"


def publish(gate, registry, text="base", key="build", claims=None):
    gate.build(files_recipe(text), key=key)
    if claims:
        sign_build(gate, claims)
    gate.project.run("push", "out", f"{registry.host}/base:1")
    gate.project.approve("images", registry.url)


def lock(gate, signer, *flags, status=0):
    gate.project.write("child.toml", CHILD + (f"signer = {signer}\n" if signer else ""))
    result = gate.project.run("lock", "child.toml", *flags, status=status)
    return result.stdout + result.stderr


def test_a_base_is_locked_only_under_its_signers_key(gate, registry):
    publish(gate, registry)
    gate.evaluate(image=f"{registry.host}/base:1")
    lock(gate, None)
    before = (gate.path / "child.lock").read_text()
    assert "does not match a signature by eval.pub" in lock(gate, '"eval.pub"', status=1)
    assert (gate.path / "child.lock").read_text() == before
    assert "base:1 is signed by build.pub" in lock(gate, '["eval.pub", "build.pub"]')

    publish(gate, registry, "swapped", key=None)
    assert "has no signature of it" in lock(gate, '"build.pub"', "--update", status=1)


def test_a_base_may_be_signed_keyless(gate, registry):
    trust(gate)
    publish(gate, registry, claims=job("build"))
    assert f"is signed by {REPOSITORY}/build.yml@{MAIN}" in lock(gate, IDENTITY)
    publish(gate, registry, "dev", claims=job("build", ref="refs/heads/dev"))
    assert "signed as another identity" in lock(gate, IDENTITY, "--update", status=1)


def test_a_mirrors_signer_holds_for_from_and_for_every_recipe(gate, registry):
    project = gate.project
    publish(gate, registry)
    project.write("Dockerfile", "FROM registry.example.com/base:1\n")

    def demand(key):
        replaces = ["registry.example.com"]
        project.approve("images", registry.url, replaces=replaces, signer=gate.path / key)

    demand("stranger.pub")
    assert UNSIGNED in project.run("lock", "Dockerfile", status=1).stderr
    assert UNSIGNED in lock(gate, '"build.pub"', status=1)
    demand("build.pub")
    assert "is signed by" in project.run("lock", "Dockerfile").stderr
    project.run("lock", "Dockerfile", "--verify")
    demand("stranger.pub")
    assert UNSIGNED in json.dumps(project.json("lock", "Dockerfile", "--verify", status=1))


@pytest.mark.parametrize(
    ("signer", "said"),
    [("[]", "cannot be empty"), ("true", "a signer is"), ('{ subject = "a" }', "issuer")],
)
def test_a_mistaken_signer_is_refused(gate, signer, said):
    assert said in lock(gate, signer, status=3)
