"""A real API server enforces `release admission` and accepts the exported Pod. None is run."""

import json
from types import SimpleNamespace

import pytest
import yaml

from support.admission import POLICY, Channel
from support.gate import files_recipe
from support.kubernetes import Cluster, eventually
from support.project import Project
from support.registry import Registry

SANDBOX = {
    "image": 'user = "agent"\ncmd = ["/bin/true"]',
    "rest": """
[[user]]
name = "agent"
uid = 1000
[contract]
writable = ["/tmp"]
persistent = ["/results"]
timeout = "5m"
cpus = 0.5
memory = "512MB"
disk = "1GiB"
""",
}
PLACES = ["containers", "initContainers", "ephemeralContainers", "volumes"]
MERGE = "application/strategic-merge-patch+json"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, cluster):
    """A cluster that admitted `deprecated`, started the Pod "old" from it, and then withdrew it."""
    folder = tmp_path_factory.mktemp("fleet")
    registry = Registry(folder / "registry")
    try:
        channel = Channel(Project(folder), registry)
        repository = channel.repository
        deprecated, promoted = channel.promote("old"), channel.promote("new", **SANDBOX)
        unevaluated = channel.gate.build(files_recipe("untested")).digest
        channel.project.run("push", "out", f"{repository}:untested", "--plain-http")
        images = {
            "promoted": f"{repository}@{promoted}",
            "promoted, with a tag": f"{channel.name}@{promoted}",
            "tag": channel.name,
            "tag like a digest": f"{repository}/{promoted}",
            "unevaluated": f"{repository}@{unevaluated}",
            "deprecated": f"{repository}@{deprecated}",
            "two digests": f"{repository}@{promoted}@{unevaluated}",
        }
        cluster.namespace("default")
        enforce(cluster, channel.admission().stdout, images["tag"])
        for name, image in (("old", images["deprecated"]), ("host", images["promoted"])):
            assert cluster.create(pod(image, name), "default")[0] == 201
        channel.deprecate(deprecated)
        enforce(cluster, channel.admission().stdout, images["deprecated"])
        yield SimpleNamespace(channel=channel, images=images)
    finally:
        registry.close()


def pod(image, name="probe"):
    spec = {"containers": [{"name": "main", "image": image}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def try_pod(cluster, image, namespace="default"):
    return cluster.create(pod(image), namespace, dry_run=True)


def patch(cluster, name, change):
    path = f"/api/v1/namespaces/default/pods/{name}?dryRun=All"
    return cluster.request("PATCH", path, change, MERGE)


def enforce(cluster, objects, refused, namespace="default"):
    cluster.apply(objects)
    denial = f"denied request: {refused} is not"
    eventually(lambda: denial in try_pod(cluster, refused, namespace)[1], f"{refused} is refused")


def try_image(cluster, fleet, place, image):
    """Puts `image` in one place of a Pod whose own image is admitted."""
    extra = {"name": "extra", "image": {"reference": image} if place == "volumes" else image}
    if place == "ephemeralContainers":
        return patch(cluster, "host/ephemeralcontainers", {"spec": {place: [extra]}})
    document = pod(fleet.images["promoted"])
    document["spec"].setdefault(place, []).append(extra)
    return cluster.create(document, "default", dry_run=True)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", ["promoted", "promoted, with a tag"])
def test_the_promoted_digest_is_admitted(cluster, fleet, kind, place):
    status, answer = try_image(cluster, fleet, place, fleet.images[kind])
    assert status in (200, 201), answer
    assert fleet.images[kind] in json.dumps(json.loads(answer)["spec"][place])


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("tag", "is not named by digest"),
        ("tag like a digest", "is not named by digest"),
        ("unevaluated", "is not an admitted release"),
        ("deprecated", "is not an admitted release"),
        ("two digests", "is not an admitted release"),
    ],
)
def test_any_other_image_is_refused(cluster, fleet, kind, message, place):
    status, answer = try_image(cluster, fleet, place, fleet.images[kind])
    assert status == 403, answer
    assert f"{fleet.images[kind]} {message}" in answer


def test_an_image_cannot_be_swapped_in_later(cluster, fleet):
    change = {"spec": {"containers": [{"name": "main", "image": fleet.images["unevaluated"]}]}}
    assert patch(cluster, "host", change)[0] == 403


def test_a_pod_of_a_withdrawn_image_can_be_managed_but_not_extended(cluster, fleet):
    assert patch(cluster, "old", {"metadata": {"labels": {"draining": "yes"}}})[0] == 200
    debugger = {"name": "debugger", "image": fleet.images["deprecated"]}
    change = {"spec": {"ephemeralContainers": [debugger]}}
    assert patch(cluster, "old/ephemeralcontainers", change)[0] == 403


def test_kube_system_is_exempt(cluster, fleet):
    assert try_pod(cluster, fleet.images["tag"], cluster.namespace("kube-system"))[0] == 201


def narrowed(fleet, namespace, harness="bench"):
    """Objects for one namespace. With another harness, they admit nothing."""
    fleet.channel.project.write("policy.toml", POLICY.replace("bench", harness))
    return fleet.channel.admission("--namespace", namespace, "--name", namespace).stdout


def with_parameter(objects):
    """As the first release wrote them, with the list in the ConfigMap alone."""
    listing, policy, binding = yaml.safe_load_all(objects)
    policy["spec"]["paramKind"] = {"apiVersion": "v1", "kind": "ConfigMap"}
    for variable in policy["spec"]["variables"]:
        if variable["name"] == "admitted":
            variable["expression"] = "params.data.digests.split('\\n')"
    place = {key: listing["metadata"][key] for key in ("name", "namespace")}
    binding["spec"]["paramRef"] = place | {"parameterNotFoundAction": "Deny"}
    return yaml.safe_dump_all([listing, policy, binding])


def admits(cluster, image, namespace):
    eventually(lambda: try_pod(cluster, image, namespace)[0] == 201, f"{image} is admitted")


def test_an_empty_list_refuses_all_and_spares_other_namespaces(cluster, fleet):
    namespace, image = cluster.namespace("narrow"), fleet.images["promoted"]
    enforce(cluster, narrowed(fleet, namespace, "absent"), image, namespace)
    assert try_pod(cluster, image)[0] == 201


def test_the_list_is_current_after_an_upgrade_and_after_a_deletion(cluster, fleet):
    namespace, image = cluster.namespace("again"), fleet.images["promoted"]
    closed, opened = narrowed(fleet, namespace, "absent"), narrowed(fleet, namespace)
    enforce(cluster, with_parameter(closed), image, namespace)
    # Until it is converted, a job that applies only the ConfigMap keeps working.
    cluster.apply(yaml.safe_dump(next(yaml.safe_load_all(opened))))
    admits(cluster, image, namespace)
    enforce(cluster, yaml.safe_dump(next(yaml.safe_load_all(closed))), image, namespace)

    _, policy, binding = cluster.apply(opened)
    assert "paramKind" not in policy["spec"]
    assert "paramRef" not in binding["spec"]
    admits(cluster, image, namespace)
    enforce(cluster, closed, image, namespace)

    cluster.delete(closed)
    admits(cluster, image, namespace)
    enforce(cluster, closed, image, namespace)
    cluster.apply(opened)
    admits(cluster, image, namespace)


def test_the_exported_pod_is_accepted_as_restricted(cluster, fleet):
    namespace = cluster.namespace("strict", {"pod-security.kubernetes.io/enforce": "restricted"})
    cluster.apply(
        "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: runsc, metadata: {name: gvisor}}"
    )
    assert "violates PodSecurity" in try_pod(cluster, fleet.images["promoted"], namespace)[1]
    words = ["no", "1e3", "a: b # c", "a\n---\nb\n", "\x85\u2028é😀"]
    flags = ["--format", "kubernetes", "--runtime-class", "gvisor", "--claim", "/results=run-1"]
    result = fleet.channel.project.run(
        "export", fleet.channel.name, "--plain-http", *flags, "--", *words
    )
    policy, stored = cluster.apply(result.stdout, namespace)
    assert policy["spec"]["policyTypes"] == ["Ingress", "Egress"]
    (container,) = stored["spec"]["containers"]
    assert (container["image"], container["args"]) == (fleet.images["promoted"], words)
    assert stored["status"]["qosClass"] == "Guaranteed"
