"""`export --format kubernetes`. tests/interop holds the result against a real API server."""

import json
import shlex

import pytest
import yaml

from support.machine import ARCH

RECIPE = """
    [image]
    name = "data_sandbox"
    user = "agent"
    cmd = ["/bin/true"]
    [[user]]
    name = "agent"
    uid = 1000
    [contract]
    writable = ["/workspace", "/tmp"]
    persistent = ["/results"]
    timeout = "90.5s"
    cpus = 1.5
    memory = "512MiB"
    disk = "2GiB"
"""
REPOSITORY = "registry.example.com/team/data_sandbox"


def export(project, *flags, name=REPOSITORY, **options):
    named = ["--name", name] if name else []
    return project.run("export", "out", "--format", "kubernetes", *named, *flags, **options)


def objects(result):
    return list(yaml.safe_load_all(result.stdout))


def test_the_pod_carries_the_digest_and_the_contract(project):
    image = project.build(RECIPE)
    result = export(project, "--runtime-class", "gvisor")
    _, pod = objects(result)
    assert result.stderr == ""
    assert pod["metadata"]["name"] == "data-sandbox"
    label = image.config["config"]["Labels"]["imgbuild.contract"]
    assert json.loads(pod["metadata"]["annotations"]["imgbuild.contract"]) == json.loads(label)
    (container,) = pod["spec"].pop("containers")
    assert container == {
        "name": "sandbox",
        "image": f"{REPOSITORY}@{image.digest}",
        "securityContext": {
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        },
        "resources": {"limits": {"cpu": "1500m", "memory": "512Mi", "ephemeral-storage": "2Gi"}},
        "volumeMounts": [
            {"name": "folder-1", "mountPath": "/tmp"},
            {"name": "folder-2", "mountPath": "/workspace"},
        ],
    }
    assert pod["spec"] == {
        "runtimeClassName": "gvisor",
        "restartPolicy": "Never",
        "activeDeadlineSeconds": 91,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "nodeSelector": {"kubernetes.io/os": "linux", "kubernetes.io/arch": ARCH},
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 1000,
            "runAsGroup": 1000,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumes": [{"name": f"folder-{n}", "emptyDir": {"sizeLimit": "2Gi"}} for n in (1, 2)],
    }


def test_the_network_policy_selects_the_pod_and_allows_nothing(project):
    project.build(RECIPE)
    policy, pod = objects(export(project))
    assert policy["kind"] == "NetworkPolicy"
    assert policy["spec"] == {
        "podSelector": {"matchLabels": pod["metadata"]["labels"]},
        "policyTypes": ["Ingress", "Egress"],
    }


def test_a_persistent_folder_is_mounted_only_from_a_named_claim(project):
    project.build(RECIPE)
    spec = objects(export(project, "--claim", "/results=run-7"))[1]["spec"]
    assert spec["containers"][0]["volumeMounts"][0] == {"name": "folder-1", "mountPath": "/results"}
    assert spec["volumes"][0]["persistentVolumeClaim"] == {"claimName": "run-7"}
    assert spec["securityContext"]["fsGroup"] == 1000


def test_an_image_in_a_registry_is_named_by_it(project, registry):
    image = project.build(RECIPE)
    project.run("push", "out", f"{registry.host}/team/app:1", "--plain-http")
    words = ["export", f"{registry.host}/team/app:1", "--format", "kubernetes", "--plain-http"]
    container = objects(project.run(*words))[1]["spec"]["containers"][0]
    assert container["image"] == f"{registry.host}/team/app@{image.digest}"


def test_every_word_of_a_command_survives_yaml_and_the_kubelet(project):
    project.build(RECIPE)
    words = ["no", "NULL", "~", "1e3", "0o7", "", " a", "a:", "a: b # c", "-", "*x", "'\"\\", "$A"]
    words += ["a\n---\nb\n", " a\nb\n", "a\n\n", "a\n\n b \n", "\t\x1b\x7f\x85\u2028é😀"]
    result = export(project, "--", *words, "$(id) $$")
    assert objects(result)[1]["spec"]["containers"][0]["args"] == [*words, "$$(id) $$$"]


def test_a_long_name_is_shortened_without_colliding(project):
    project.build(RECIPE)
    names = {objects(export(project, name="a" * 70 + end))[1]["metadata"]["name"] for end in "bc"}
    assert [len(name) for name in names] == [63, 63]


def test_what_the_pod_cannot_do_is_said(project):
    project.build("""
        [image]
        name = "bare"
        [[file]]
        path = "/tmp/seed"
        text = ""
        [contract]
        writable = ["/tmp"]
        processes = 64
        open_files = 256
        inodes = 1000
        output = "1MiB"
    """)
    result = export(project, name=None)
    for limit in ("processes", "open_files", "inodes", "output"):
        assert f"a Pod cannot enforce the contract's limit on {limit}" in result.stderr
    assert "the volume at /tmp hides what the image has there, such as /tmp/seed" in result.stderr
    assert '"bare" names no registry' in result.stderr
    assert "the image has no command" in result.stderr
    assert objects(result)[1]["spec"]["securityContext"]["runAsNonRoot"] is False


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--runtime-class gVisor", 'refuse "gVisor" as the name of a runtime class'),
        ("--runtime-class kata.", 'refuse "kata." as the name of a runtime class'),
        ("--claim results", "--claim takes PATH=CLAIM"),
        ("--claim /results=", 'refuse "" as the name of a claim'),
        ("--claim /etc=a", "its persistent folders are: /results"),
        ("--claim /results=a --claim /results=b", "--claim names /results twice"),
    ],
)
def test_a_wrong_flag_is_explained(project, flags, message):
    project.build(RECIPE)
    result = export(project, *shlex.split(flags), status=2)
    assert message in result.stderr
    assert result.stdout == ""
