"""What a build that changes nothing takes from the one before, and what it must make afresh."""

from support.gate import CYCLONEDX, PROVENANCE, SPDX, files_recipe

ATTESTATIONS = 6
SIGNER = """\
    #!/bin/sh
    echo "$1" >>asked
    case $1 in
    public-key) cat build.pub ;;
    sign) openssl dgst -sha256 -sign build.key ;;
    esac
"""


def bundles(gate):
    """ECDSA signs differently each time, so an equal digest shows a bundle that was reused."""
    evidence = gate.evidence()
    return {kind: evidence.layer(kind)["digest"] for kind in (SPDX, CYCLONEDX, PROVENANCE)}


def rebuilt_bundles(gate, *flags, **options):
    before = bundles(gate)
    gate.build(None, *flags, **options)
    return {kind for kind, digest in bundles(gate).items() if digest != before[kind]}


def test_signed_sboms_are_reused_and_the_provenance_is_not(gate):
    gate.build()
    assert rebuilt_bundles(gate) == {PROVENANCE}
    gate.accepts("out", "--key", "build.pub")
    assert rebuilt_bundles(gate, "--no-cache") == {SPDX, CYCLONEDX, PROVENANCE}


def test_another_key_signs_them_again(gate):
    gate.build()
    assert rebuilt_bundles(gate, key="stranger") == {SPDX, CYCLONEDX, PROVENANCE}
    gate.accepts("out", "--key", "stranger.pub")


def test_a_bundle_that_left_the_cache_is_made_again(gate):
    gate.build()
    (gate.project.cache / "blobs" / bundles(gate)[SPDX].removeprefix("sha256:")).unlink()
    assert rebuilt_bundles(gate) == {SPDX, PROVENANCE}
    gate.accepts("out", "--key", "build.pub")


def test_a_signing_program_is_asked_for_every_signature(gate):
    gate.project.write("signer", SIGNER).chmod(0o755)
    gate.build()
    for builds in (1, 2):
        gate.build(None, "--key", "exec:./signer", key=None)
        signed = (gate.path / "asked").read_text().split().count("sign")
        assert signed == builds * ATTESTATIONS


def test_another_sbom_of_the_same_image_is_signed_too(gate):
    first = gate.build().digest
    assert gate.build(files_recipe(image="sbom_files = true")).digest == first
    assert "/etc/motd" in str(gate.evidence().statement(SPDX)["predicate"]["files"])
