"""Work follows what is current, not what has been. It is counted, never timed."""

import json
import math
import shutil

from support.admission import POLICY, Channel, admitted
from support.gate import FAILING, MANIFEST, files_recipe
from support.machine import sh

RELEASES = 10
NOTE = "https://example.com/note/v1"


def test_requests_hardly_grow_with_a_channels_history(project, start_quirky):
    registry = start_quirky()
    channel = Channel(project, registry)
    project.write("policy.toml", f'{POLICY}[release]\nchannel = "{channel.name}"\n')

    def costs(text):
        shutil.rmtree(project.cache)
        promotion = registry.count(lambda: channel.promote(text))
        shutil.rmtree(project.cache)
        verification = registry.count(lambda: channel.gate.accepts(channel.name))
        return promotion, verification, registry.count(channel.admission)

    channel.promote("first")
    early = costs("second")
    for number in range(RELEASES):
        channel.promote(str(number))
    late = costs("last")
    packs = math.ceil(math.log2(RELEASES))  # and admission reads the channel twice
    assert all(after <= before + 2 * packs for before, after in zip(early, late, strict=True))

    # As the first version left a channel. Repeating the promotion packs it, and adds no record.
    registry.tags = {key: to for key, to in registry.tags.items() if ".packs" not in key[1]}
    assert registry.count(lambda: channel.gate.accepts(channel.name)) > 2 * RELEASES + early[1]
    said = channel.release("promote", "out", "--to", channel.name, "--key", "release.key").stdout
    assert f"by record {RELEASES + 3}" in said
    assert registry.count(lambda: channel.gate.accepts(channel.name)) <= early[1]


def test_admission_reads_evidence_once_and_still_sees_what_is_new(project, start_quirky):
    registry = start_quirky()
    channel = Channel(project, registry)
    deprecated, failing, current = (channel.promote(text) for text in "abc")
    channel.deprecate(deprecated)
    shutil.rmtree(project.cache)
    assert admitted(channel.admission()) == [current, failing]
    registry.count(channel.admission)
    assert len([line for line in registry.requests if "/blobs/" in line]) <= 2  # the packs
    assert len([line for line in registry.requests if "/tags/" in line]) == 1
    assert not [line for line in registry.requests if deprecated[7:] in line]

    channel.gate.evaluate(image=f"{channel.repository}@{failing}", report=FAILING)
    for blob in (project.cache / "blobs").iterdir():
        size = blob.stat().st_size
        blob.unlink()
        blob.write_bytes(b" " * size)
    assert admitted(channel.admission()) == [current]
    without_cache = channel.admission("--cache", project.write("a-file", ""))
    assert admitted(without_cache) == [current] and "read afresh" in without_cache.stderr


def add_notes(evidence, count):
    """Referrers that hold no statement, which the gate must read all the same."""
    empty = evidence.put("application/vnd.oci.empty.v1+json", b"{}")
    subject = {key: evidence.root[key] for key in ("mediaType", "digest", "size")}
    entries = evidence.entries
    manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": empty, "layers": [empty]}
    notes = [
        evidence.put(MANIFEST, {**manifest, "subject": subject, "annotations": {"n": str(number)}})
        for number in range(len(entries), len(entries) + count)
    ]
    evidence.entries = entries + [{**note, "artifactType": "text/x-note"} for note in notes]


def bytes_moved(project, *words):
    """What one command reads and writes, by the kernel's count for its shell's children."""
    script = '"$@" >/dev/null && cat /proc/$$/io'
    argv = ["sh", "-c", script, "sh", *project.program, *words]
    counts = dict(
        line.split(": ")
        for line in sh(*argv, cwd=project.path, env=project.env).stdout.splitlines()
    )
    return int(counts["rchar"]) + int(counts["wchar"])


def test_each_kept_record_costs_the_same(gate, start_quirky):
    registry = start_quirky()
    rebuild = ["recipe.toml", "-o", "out", "--key", "build.key"]
    gate.build()
    rebuilds, pushes = [], []
    for step in range(3):
        add_notes(gate.evidence(), 100)
        rebuilds.append(bytes_moved(gate.project, *rebuild))
        pushes.append(bytes_moved(gate.project, "push", "out", f"{registry.host}/app{step}"))
    for first, second, third in (rebuilds, pushes):
        assert 0 < third - second < 1.2 * (second - first)
    index_writes = [line for line in registry.requests if line.startswith("PUT /v2/app2/")]
    assert len([line for line in index_writes if "sha256-" in line and "record" not in line]) == 1


def test_attest_stops_before_the_gate_would_and_leaves_room_for_a_failure(gate):
    gate.build()
    evidence = gate.evidence()
    add_notes(evidence, 3999 - (len(evidence.entries) - 1))
    gate.evaluate()
    gate.project.write("note.json", "{}")
    note = ["attest", "out", "--key", "eval.key", "--predicate", "note.json", "--type", NOTE]
    assert "has 4000 attestations" in gate.project.run(*note, status=3).stderr
    assert "no room" in gate.evaluate(status=3).stderr
    gate.accepts("out")

    add_notes(evidence, 93)
    gate.evaluate(report=FAILING)
    assert "has 4094 attestations" in gate.evaluate(report=FAILING, status=3).stderr
    assert "bench@2.0 failed" in gate.rejects("out")


def test_a_push_does_not_take_an_image_past_the_limit(gate, start_quirky):
    registry = start_quirky(referrers="api")
    digest = gate.build(files_recipe()).digest
    entries = [{"mediaType": MANIFEST, "digest": f"sha256:{n:064}", "size": 1} for n in range(4090)]
    registry.listed["app", digest] = dict(enumerate(entries))
    result = gate.project.run("--json", "push", "out", f"{registry.host}/app", status=3)
    assert json.loads(result.stdout)["error"]["reason"] == "too_many_records"
    assert len(registry.listed["app", digest]) == len(entries)
