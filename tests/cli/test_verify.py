"""What the gate accepts, how it says so, and each rule of a policy."""

import json
import random
import re
import shutil
from datetime import UTC, datetime

import pytest

from support.checkout import commit_recipe
from support.debian import Deb, recipe
from support.gate import (
    EVALUATION,
    FAILING,
    KEYS,
    POLICY,
    PROVENANCE,
    SIGNATURE,
    TWO_PLATFORMS,
    Evidence,
    files_recipe,
)
from support.machine import tool

SCANNED = KEYS + 'scanner = ["eval.pub"]\n[vulnerabilities]\n'
SCAN = "urn:imgbuild:scan:v1"
SIGNATURE_ONLY = "[provenance]\nrequired = false"
DEP5 = "https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/"
GPL = f"Format: {DEP5}\n\nFiles: *\nLicense: GPL-3+\n"


def test_each_check_is_printed_with_its_reason(gate):
    digest = gate.build().digest
    rejected = gate.project.run("verify", "out", "--policy", "policy.toml", status=1).stdout
    assert "ok    signature   signed by build.pub\n" in rejected
    assert "FAIL  evaluation  no evaluation is attached\n" in rejected
    assert rejected.endswith(f"rejected {digest}\n")
    gate.evaluate()
    quiet = gate.project.run("verify", "out", "--policy", "policy.toml", "--quiet").stdout
    assert quiet == f"accepted {digest}\n"


def test_the_plain_layout_points_to_the_folder_that_has_the_evidence(gate):
    gate.build()
    assert "name the folder above it" in gate.verdict("out/image", accepted=False)["warnings"][0]


def test_text_from_evidence_cannot_steer_the_terminal(gate):
    gate.build()
    gate.evaluate("--harness", "x\x1b[2J\naccepted@1")
    shown = gate.project.run("verify", "out", "--policy", "policy.toml", status=1).stdout
    assert "\x1b" not in shown
    assert "\naccepted" not in shown


def test_the_newest_evaluation_of_each_harness_decides(gate):
    gate.build()
    both = KEYS + '[evaluation]\nharness = ["bench@2.0", "safety"]'
    gate.evaluate(report=FAILING)
    gate.evaluate()
    assert "no trusted evaluation by safety" in gate.rejects("out", policy=both)
    gate.evaluate("--harness", "safety@7")
    gate.evaluate("--harness", "unlisted@1", report=FAILING)
    gate.accepts("out")
    assert "unlisted@1 failed" in gate.rejects("out", policy=KEYS + "[evaluation]")
    gate.evaluate("--harness", "safety@8", report=FAILING)
    assert gate.rejects("out", policy=both).startswith("evaluation: safety@8 failed 1 of 2 tests")


def attest(gate, kind, predicate, key="eval"):
    """As another tool would: on the digest that the tag names, in any shape."""
    gate.project.write("predicate.json", json.dumps(predicate))
    words = ["--key", f"{key}.key", "--predicate", "predicate.json", "--type", kind]
    gate.project.run("attest", "out", *words)


def test_an_evaluation_without_a_readable_version_may_be_of_any(gate):
    gate.build()
    gate.evaluate()
    attest(gate, EVALUATION, {"result": "FAILED", "harness": {"name": "bench", "version": 2.0}})
    assert gate.rejects("out").startswith("evaluation: bench@? is unreadable")
    (warning,) = gate.verdict("out", accepted=True, policy=KEYS)["warnings"]
    assert "bench is unreadable" in warning


def test_a_failure_without_a_harness_may_be_of_any(gate):
    gate.build()
    gate.evaluate()
    attest(gate, EVALUATION, {"result": "PASSED"})
    (warning,) = gate.verdict("out", accepted=True)["warnings"]
    assert warning.startswith('an evaluation is passed over: "harness" needs a name')
    attest(gate, EVALUATION, {"result": "FAILED"})
    assert gate.rejects("out").startswith("evaluation: an evaluation is unreadable")


def test_an_evaluation_on_an_index_can_fail_a_platform_but_not_pass_it(gate):
    def evaluate_index(result, **more):
        harness, now = {"name": "bench", "version": "2.0"}, datetime.now(UTC).isoformat()
        attest(gate, EVALUATION, {"result": result, "harness": harness, "attestedOn": now, **more})

    gate.build(TWO_PLATFORMS)
    evaluate_index("PASSED")
    (warning,) = gate.verdict("out", accepted=False)["warnings"]
    assert warning.startswith("an evaluation on the index passes no platform")
    for platform in ("amd64", "arm64"):
        gate.evaluate("--platform", platform)
    evaluate_index("FAILED", platform="linux/arm64")
    assert gate.rejects("out").startswith("evaluation (linux/arm64): bench@2.0 failed")
    gate.evaluate("--platform", "arm64")
    gate.accepts("out")
    evaluate_index("FAILED")
    assert gate.rejects("out").count("): bench@2.0 failed") == 2


def test_a_scan_on_an_index_is_pointed_out(gate):
    gate.build(TWO_PLATFORMS)
    attest(gate, SCAN, {})
    verdict = gate.verdict("out", accepted=False, policy=SCANNED + 'fail_on = "high"')
    assert verdict["warnings"][0].startswith("a scan on the index passes no platform")


def test_a_strangers_provenance_cannot_spoil_an_evaluation(gate):
    gate.build()
    evidence = gate.evidence()
    forged = evidence.statement(PROVENANCE)
    predicate = forged["predicate"]
    predicate["buildDefinition"]["externalParameters"]["lock"]["digest"]["sha256"] = "1" * 64
    predicate["runDetails"]["metadata"]["finishedOn"] = "2999-01-01T00:00:00Z"
    evidence.attach(PROVENANCE, evidence.sign(forged, "stranger"))
    gate.evaluate()
    gate.accepts("out")


def test_a_failure_that_is_not_required_to_pass_is_a_warning(gate):
    gate.build()
    gate.evaluate(report=FAILING, key="build")
    (warning,) = gate.verdict("out", "--key", "build.pub", accepted=True)["warnings"]
    assert "bench failed" in warning


def test_foreign_records_and_their_order_change_nothing(gate):
    gate.build()
    gate.evaluate()
    evidence = gate.evidence()
    provenance = evidence.statement(PROVENANCE)
    gate.evaluate(report=FAILING, key="stranger")
    gate.build(files_recipe("other"), output="other")
    gate.evaluate(image="other", report=FAILING)
    evidence.attach(EVALUATION, gate.evidence("other").bundle(EVALUATION))
    evidence.attach(PROVENANCE, evidence.sign(provenance, "stranger"))
    evidence.attach(PROVENANCE, evidence.sign({**provenance, "predicate": {}}, "build"))
    evidence.attach("junk", evidence.sign(b'{"a": 1, "a": 2}', "stranger"))
    evidence.attach("blob", {"messageSignature": {}})
    evidence.attach("notes", b"plain words", "text/plain")
    verdicts = set()
    for seed in range(5):
        evidence.entries = random.Random(seed).sample(evidence.entries, len(evidence.entries))
        verdicts.add(gate.accepts("out"))
    assert len(verdicts) == 1


def test_an_index_needs_every_platform_and_a_child_only_its_own(gate):
    image = gate.build(TWO_PLATFORMS)
    amd64, arm64 = (child["digest"] for child in image.document(image.root)["manifests"])
    assert "several platforms" in gate.evaluate(status=2).stderr
    gate.evaluate("--platform", "linux/amd64")
    assert gate.rejects("out") == "evaluation (linux/arm64): no evaluation is attached"
    gate.accepts("out", "--platform", "amd64")
    assert gate.verdict(f"out@{amd64}", accepted=True)["digest"] == amd64
    assert gate.rejects(f"out@{arm64}") == "evaluation: no evaluation is attached"

    gate.evaluate("--platform", "linux/arm64")
    assert gate.verdict(f"out@{image.digest}", accepted=True)["digest"] == image.digest
    gate.evidence().remove(PROVENANCE, arm64)
    assert gate.rejects("out") == "provenance (linux/arm64): no provenance is attached"
    assert "no provenance is attached" in gate.rejects(f"out@{arm64}")


@pytest.mark.parametrize("listed_as", ["amd64", "arm64"])
def test_a_platform_is_every_manifest_that_a_runtime_could_take_for_it(gate, listed_as):
    gate.build(TWO_PLATFORMS)
    gate.evaluate("--platform", "amd64")
    evidence = gate.evidence()
    old_root, index = evidence.root, evidence.read(evidence.root)
    amd64, arm64 = index["manifests"]
    if listed_as == "arm64":
        manifest = evidence.read(amd64) | {"annotations": {"variant": "unevaluated"}}
        arm64 |= evidence.put(amd64["mediaType"], manifest)
    arm64["platform"]["architecture"] = listed_as
    root = evidence.put(old_root["mediaType"], index)
    evidence.entries = [root, *(entry for entry in evidence.entries if entry != old_root)]
    shutil.rmtree(gate.path / "out/image")
    attest(gate, SIGNATURE, {}, key="build")
    said = gate.rejects("out", "--platform", "amd64", policy=POLICY + SIGNATURE_ONLY)
    assert said.endswith("): no evaluation is attached")


def swap_in_an_unsigned_image(gate):
    gate.build(files_recipe("unsigned"), output="other", key=None)
    shutil.rmtree(gate.path / "out/image")
    shutil.copytree(gate.path / "other/image", gate.path / "out/image")


def test_the_folder_is_checked_against_the_digest_that_was_asked_for(gate):
    digest = gate.build().digest
    gate.build(files_recipe("unsigned"), output="other", key=None)
    evidence, twin = gate.evidence(), Evidence(gate.path / "out/image", gate.path)
    index = {"schemaVersion": 2, "manifests": [gate.evidence("other").root, evidence.root]}
    for layout in (evidence, twin):
        for blob in (gate.path / "other/image/blobs/sha256").iterdir():
            layout.put("", blob.read_bytes())
        records = [entry for entry in layout.entries if entry != layout.root]
        layout.entries = [layout.put("application/vnd.oci.image.index.v1+json", index), *records]
    assert "out/image holds another image" in gate.rejects(f"out@{digest}", policy=KEYS)


def test_the_folder_is_checked_wherever_its_evidence_lies(gate):
    gate.build()
    swap_in_an_unsigned_image(gate)
    assert "holds another image" in gate.rejects("out/evidence/", policy=KEYS)
    shutil.copytree(gate.path / "out/evidence", gate.path / "out", dirs_exist_ok=True)
    assert "out/image holds another image" in gate.rejects("out")


def test_the_folder_is_checked_without_provenance_too(gate):
    gate.build()
    for kind in (PROVENANCE, SIGNATURE):
        gate.evidence().remove(kind)
    attest(gate, SIGNATURE, {}, key="build")
    said = gate.rejects("out", policy=KEYS + SIGNATURE_ONLY)
    assert said == "folder: out/provenance.json is not what the builder signed"
    (gate.path / "out/provenance.json").unlink()
    gate.accepts("out")
    swap_in_an_unsigned_image(gate)
    assert "out/image holds another image" in gate.rejects("out")


@pytest.mark.parametrize("options", [{}, {"bearer": True, "referrers_api": True, "page_size": 2}])
def test_verifying_from_a_registry_downloads_no_layer(gate, start_front, options):
    front = start_front(**options)
    front.registry.host, reference = front.host, f"{front.host}/app:1"
    front.registry.log_in(gate.project)
    image = gate.build(None, "--push", reference)
    gate.evaluate(image=reference)
    front.requests.clear()
    assert gate.verdict(reference, accepted=True)["digest"] == image.digest
    asked = " ".join(front.requests)
    assert image.manifest["config"]["digest"] in asked
    assert not any(layer["digest"] in asked for layer in image.layers)


def test_an_outage_is_no_verdict(gate, start_front):
    front = start_front()
    gate.build(None, "--push", f"{front.host}/app:1")
    front.intercept = lambda request: request.route.endswith(".att") and request.answer(503)
    answer = gate.project.json("verify", f"{front.host}/app:1", "--key", "build.pub", status=4)
    assert "503" in answer["error"]["message"]


@pytest.fixture
def checkout(gate):
    commit_recipe(gate)
    gate.build(None, "--builder-id", "https://ci.example.com/images")
    return gate


def test_provenance_rules(checkout):
    for rule, problem in [
        ('source = "https://git.example.com/platform/images"', None),
        ('source = "https://git.example.com/platform/image"', "its source is git@git.example.com"),
        ('source = "https://git.example.com.evil.example/platform/images"', "its source is"),
        ('image = "app"', None),
        ('image = "db"', "its image name is app, not db"),
        ('builder_id = "https://ci.example.com/images"', None),
        ('builder_id = "https://ci.example.com"', "its builder is https://ci.example.com/images"),
        ("clean = true\nallow_adopted_mirrors = false", None),
    ]:
        judge = checkout.rejects if problem else checkout.accepts
        assert (problem or "") in judge("out", policy=f"{KEYS}[provenance]\n{rule}"), rule


def test_a_dirty_checkout_is_not_clean(checkout):
    checkout.build(files_recipe("edited"))
    assert "not built from a clean" in checkout.rejects(
        "out", policy=KEYS + "[provenance]\nclean = true"
    )


@pytest.mark.parametrize(
    ("old", "new", "strict", "lenient", "words"),
    [
        ('"isolation":"none"', '"isolation":"chroot"', "", "allow_chroot = true", "in a chroot"),
        ('"approved"', '"adopted"', "allow_adopted_mirrors = false", "", "approved mirrors"),
    ],
)
def test_weaker_builds_need_the_policys_consent(gate, old, new, strict, lenient, words):
    gate.build()
    gate.evidence().rewrite(PROVENANCE, old, new, key="build")
    (gate.path / "out/provenance.json").unlink()
    assert words in gate.rejects("out", policy=f"{KEYS}[provenance]\n{strict}")
    gate.accepts("out", policy=f"{KEYS}[provenance]\n{lenient}")


def test_a_signature_alone_will_not_do_for_an_own_build(gate):
    gate.build()
    gate.evidence().rewrite(PROVENANCE, '"isolation":"none"', '"isolation":"chroot"', key="build")
    (gate.path / "out/provenance.json").unlink()
    gate.accepts("out", policy=KEYS + SIGNATURE_ONLY + "\nallow_chroot = true")
    assert "in a chroot" in gate.rejects("out", policy=KEYS + SIGNATURE_ONLY)
    gate.evidence().remove(PROVENANCE)
    assert gate.rejects("out") == "provenance: no provenance is attached"


def test_keys_rotate_and_lie_beside_the_policy_or_in_it(gate):
    gate.build()
    inline = (gate.path / "build.pub").read_text()
    for entry in ('"../build.pub"', f'"""{inline}"""'):
        gate.project.write("etc/p.toml", f'[keys]\nbuilder = ["../stranger.pub", {entry}]')
        gate.project.run("verify", "out", "--policy", "etc/p.toml")


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("", "names no builder key"),
        (POLICY.replace("max_age", "max_ago"), 'did you mean "max_age"'),
        (POLICY.replace("[evaluation]", "[evaluations]"), "policy.toml:4"),
        (POLICY.replace("evaluator", "scanner"), "no evaluator key, which [evaluation] needs"),
        (POLICY.replace("90d", "0s"), "cannot be zero"),
        (POLICY.replace("eval.pub", "eval.key"), "is a private key"),
        (POLICY.replace("eval.pub", "absent.pub"), "absent.pub"),
        (KEYS + '[provenance]\nrequired = false\nimage = "app"', "can demand nothing else"),
        (KEYS + '[vulnerabilities]\nfail_on = "high"', "no scanner key"),
        (SCANNED + 'fail_on = "scary"', "scary"),
        (KEYS + '[packages]\ndeny = ["sudo=1.9"]', "without a version"),
        (KEYS + '[packages]\ndeny = ["@types/node", "lodash@4"]', '"lodash@4" must be'),
        (KEYS + '[packages]\ndeny_licenses = ["GPLv3"]', "not an SPDX licence"),
        (KEYS + '[release]\nchannel = "prod"', "policy.toml:5"),
        (SCANNED, 'needs the key "fail_on"'),
        (KEYS + '[release]\nchannel = "registry.example.com/app:prod"', "no release key"),
    ],
)
def test_a_mistaken_policy_is_an_error(gate, policy, words):
    gate.project.write("policy.toml", policy)
    assert words in gate.project.run("verify", "out", "--policy", "policy.toml", status=3).stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("out", "either --key PUB or --policy FILE"),
        ("out --key build.pub --policy policy.toml", "either --key"),
        ("--key build.pub", "needs IMAGE"),
        ("--key build.pub --deployed x --rootfs y", "needs IMAGE"),
        ("out --key build.pub --ignore x", "go with --deployed"),
        ("out --policy policy.toml --deployed x --no-evaluation", "cannot waive"),
    ],
)
def test_a_wrong_command_line(gate, flags, words):
    assert words in gate.project.run("verify", *flags.split(), status=2).stderr


@pytest.fixture
def with_sudo(gate, archive):
    archive.publish(Deb("sudo", "1.9", files={"/usr/share/doc/sudo/copyright": GPL}))
    gate.build(recipe("sudo", apt="scripts = false"))
    return gate


def test_denied_packages_and_licences(with_sudo):
    for rule, problem in [
        ('deny = ["sudo-rs", "su"]\ndeny_licenses = ["AGPL-*"]', None),
        ('deny = ["sudo"]', "packages: sudo 1.9 is denied"),
        ('deny = ["*c6", "dpkg"]', "and 1 more\ndpkg 1.0 is denied\nlibc6 1.0 is denied"),
        ('deny_licenses = ["gpl-3.0"]', "packages: sudo 1.9 is under GPL-3.0-or-later"),
    ]:
        judge = with_sudo.rejects if problem else with_sudo.accepts
        assert (problem or "") in judge("out", policy=f"{KEYS}[packages]\n{rule}"), rule


def scan(gate, severity, fixed="2.0", modified="2024-01-01T00:00:00Z", key="eval"):
    events = [{"introduced": "0"}, *([{"fixed": fixed}] if fixed else [])]
    package = {"ecosystem": "Debian:12", "name": "sudo"}
    advisory = {
        "id": "TEST-1",
        "modified": modified,
        "affected": [{"package": package, "ranges": [{"type": "ECOSYSTEM", "events": events}]}],
        "database_specific": {"severity": severity},
    }
    gate.project.write("osv/TEST-1.json", json.dumps(advisory))
    gate.project.run("scan", "out", "--db", "osv", "--key", f"{key}.key")


def test_a_signed_scan_must_be_clean_enough_and_fresh(with_sudo):
    gate, high = with_sudo, SCANNED + 'fail_on = "high"\n'
    assert gate.rejects("out", policy=high) == "vulnerabilities: no scan is attached"
    scan(gate, "LOW", key="build")
    assert "whose role is builder, not scanner" in gate.rejects("out")
    scan(gate, "MEDIUM")
    assert "nothing rated high or worse" in gate.accepts("out")
    assert "database has expired" in gate.rejects("out", policy=high + 'max_age = "7d"')
    scan(gate, "HIGH", fixed=None)
    assert "sudo 1.9 has TEST-1 (high, no fix)" in gate.rejects("out", policy=high)
    gate.accepts("out", policy=high + "ignore_unfixed = true")
    scan(gate, "CRITICAL")
    assert "(critical, fixed in 2.0)" in gate.rejects("out")


def test_a_scan_of_another_package_list_does_not_count(with_sudo):
    scan(with_sudo, "LOW")
    evidence = with_sudo.evidence()
    scanned = evidence.statement(SCAN)["predicate"]["inventory"]
    evidence.rewrite(SCAN, scanned, "sha256:" + "1" * 64, key="eval")
    assert "other packages" in with_sudo.rejects("out", policy=SCANNED + 'fail_on = "high"')


def test_a_disk_must_be_one_that_the_builder_signed(gate):
    tool("mksquashfs")
    gate.build()
    words = ["export", "out", "--format", "squashfs"]
    gate.project.run(*words, "-o", "disk", "--key", "eval.key")
    assert "whose role is evaluator" in gate.rejects("out", "--disk", "disk", policy=KEYS)
    gate.project.run(*words, "-o", "signed", "--key", "build.key")
    assert "disk: signed is the image's squashfs disk" in gate.accepts("out", "--disk", "signed")
    gate.project.write("edited", (gate.path / "signed").read_bytes().replace(b"hsqs", b"hsqt"))
    assert "not a signed disk of this image" in gate.rejects("out", "--disk", "edited")


def test_a_deprecation_counts_only_from_a_release_key(gate, registry):
    name, trusting = f"{registry.host}/app:1", KEYS + 'release = ["stranger.pub"]\n'
    gate.build(None, "--push", name)
    gate.project.write("release.toml", trusting)
    signing = ["--policy", "release.toml", "--key", "stranger.key"]
    gate.project.run("release", "deprecate", name, "--reason", "leaks", *signing)
    assert gate.rejects(name, policy=trusting).startswith("deprecation: the image is deprecated")
    (warning,) = gate.verdict(name, accepted=True, policy=KEYS)["warnings"]
    assert "no trusted release key" in warning
    assert re.search(
        "deprecation +signed +from .*: leaks", gate.project.run("inspect", name).stdout
    )


def test_a_policy_can_require_a_channels_current_image(gate, registry):
    channel = f"{registry.host}/app:prod"
    policy = f'{KEYS}release = ["stranger.pub"]\n[release]\nchannel = "{channel}"'
    gate.build()
    gate.build(files_recipe("next"), output="next")
    assert gate.rejects("out", policy=policy).startswith("channel: ")
    signing = ["--policy", "policy.toml", "--key", "stranger.key"]
    gate.project.run("release", "promote", "out", "--to", channel, *signing)
    assert "channel: " in gate.accepts("out")
    assert gate.rejects("next").startswith("channel: ")
