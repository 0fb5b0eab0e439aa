"""The life of images in a channel, against a real registry."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.debian import Deb, recipe

KEYS = '[keys]\nbuilder = ["build.pub"]\nevaluator = ["eval.pub"]\nrelease = {release}\n'
EVALUATION = '[evaluation]\nharness = ["bench"]\n'
UNPACK_ONLY = "essential = false\nscripts = false"


class Fleet:
    """Images "a", "b" and so on differ in one package, and have each passed an evaluation."""

    def __init__(self, project, archive, registry):
        self.project, self.archive, self.registry = project, archive, registry
        self.digests = {}
        for name in ("build", "eval", "release"):
            project.run("keygen", name)
        project.write("report.txt", "done")
        self.reach_through(registry)

    def reach_through(self, server, release_keys=("release.pub",)):
        self.repository = f"{server.host}/app"
        self.channel = f"{self.repository}:stable"
        policy = KEYS.format(release=json.dumps(release_keys)) + EVALUATION
        self.project.write("policy.toml", policy)
        self.project.write("current.toml", f'{policy}[release]\nchannel = "{self.channel}"\n')

    def build(self, name, evaluated=True):
        self.archive.publish(Deb("tool", f"1.{name}", {"/tool": name}), essential=False)
        (self.project.path / "recipe.lock").unlink(missing_ok=True)
        text = recipe("tool", apt=UNPACK_ONLY, name="app")
        self.digests[name] = self.project.build(text, "--key", "build.key", output=name).digest
        if evaluated:
            self.evaluate(name, "passed")

    def evaluate(self, image, result):
        options = ["--evaluation", "report.txt", "--harness", "bench@1", "--result", result]
        self.project.run("attest", image, "--key", "eval.key", *options)

    def pinned(self, name):
        return f"{self.repository}@{self.digests[name]}"

    def release(self, *words, key="release.key", **options):
        return self.project.run("release", *words, "--policy=policy.toml", "--key", key, **options)

    def promote(self, name, *flags, to=None, **options):
        if name not in self.digests:
            self.build(name)
        return self.release("promote", name, "--to", to or self.channel, *flags, **options)

    def roll_back(self, **options):
        return self.release("rollback", self.channel, **options)

    def deprecate(self, name, *flags):
        return self.release("deprecate", self.pinned(name), "--reason", "CVE-1", *flags)

    def name_of(self, digest):
        return {value: name for name, value in self.digests.items()}.get(digest)

    @property
    def tagged(self):
        return self.name_of(self.registry.digest("app", "stable"))

    def history(self, status=0):
        words = ["release", "history", self.channel, "--policy", "policy.toml"]
        return self.project.json(*words, status=status)

    def story(self, status=0):
        """Oldest first: "promote a", with "*" after the current one and "?" after a lost race."""
        return [
            f"{r['action']} {self.name_of(r['image'])}{'*' * r['current']}{'?' * r['lost_race']}"
            for r in reversed(self.history(status)["records"])
        ]

    def failures(self, image, policy="current.toml"):
        verdict = self.project.json("verify", image, "--policy", policy, status=None)
        failed = {c["name"]: c["detail"] for c in verdict["checks"] if not c["passed"]}
        assert verdict["accepted"] == (not failed)
        return failed

    def records(self):
        """The manifest of each record in the history, oldest first, and the tag of their index."""
        for tag in self.registry.tags("app"):
            listed = self.registry.manifest("app", tag).get("manifests", [])
            if "urn:imgbuild:release:v1" in json.dumps(listed):
                return listed, tag
        raise AssertionError("no history")

    def withhold(self, position):
        listed, tag = self.records()
        gone = listed.pop(position)
        index = {**self.registry.manifest("app", tag), "manifests": listed}
        self.registry.put_manifest("app", tag, index)
        self.registry.remove_tag("app", f"{tag}.record-{gone['digest'][7:39]}")


@pytest.fixture
def fleet(project, archive, registry):
    return Fleet(project, archive, registry)


@pytest.fixture
def front(fleet, start_front):
    front = start_front()
    fleet.reach_through(front)
    return front


def moves_the_tag(request):
    return request.command == "PUT" and request.path.endswith("/manifests/stable")


def writes_a_record(request):
    is_record = b"urn:imgbuild:release:v1" in request.body and b'"subject"' in request.body
    return request.command == "PUT" and is_record and "/manifests/sha256:" in request.path


@pytest.mark.parametrize("referrers_api", [False, True], ids=["tags", "api"])
def test_promote_deprecate_and_roll_back(fleet, start_front, referrers_api):
    if referrers_api:
        fleet.reach_through(start_front(referrers_api=True))
    fleet.promote("a")
    assert (fleet.tagged, fleet.story()) == ("a", ["promote a*"])
    assert fleet.failures(fleet.channel) == {}

    assert "tool 1.a -> 1.b" in fleet.promote("b").stdout
    assert (fleet.tagged, fleet.story()) == ("b", ["promote a", "promote b*"])
    assert fleet.failures(fleet.channel) == fleet.failures("b") == {}
    assert fleet.digests["b"] in fleet.failures(fleet.pinned("a"))["channel"]
    assert fleet.failures(fleet.pinned("a"), "policy.toml") == {}

    assert "still names it" in fleet.deprecate("b").stderr
    assert (fleet.tagged, fleet.story()) == ("b", ["promote a", "promote b*", "deprecate b"])
    assert "CVE-1" in fleet.failures(fleet.channel, "policy.toml")["deprecation"]
    assert "CVE-1" in fleet.failures("b")["channel"]  # the local copy carries no such record

    assert "tool 1.b -> 1.a" in fleet.roll_back().stdout
    assert fleet.tagged == "a"
    assert fleet.story() == ["promote a", "promote b", "deprecate b", "rollback a*"]
    assert fleet.failures(fleet.channel) == {}
    assert set(fleet.failures(fleet.pinned("b"))) == {"deprecation", "channel"}
    assert "CVE-1" in fleet.promote("b", status=1).stderr

    records = fleet.history()["records"]
    assert [r.get("previous") for r in records] == [r["id"] for r in records[1:]] + [None]
    text = fleet.project.run("release", "history", fleet.channel, "--policy=policy.toml").stdout
    assert "current" in text.splitlines()[1] and "CVE-1" in text


def test_a_patched_image_needs_its_own_evaluation(fleet):
    fleet.promote("a")
    fleet.build("b", evaluated=False)
    before = fleet.registry.tags("app")
    assert "evaluation" in fleet.promote("b", status=1).stderr
    assert (fleet.registry.tags("app"), fleet.tagged) == (before, "a")


def test_what_only_the_registry_knows_stops_a_promotion(fleet):
    fleet.promote("a", to=f"{fleet.repository}:testing")
    fleet.evaluate(fleet.pinned("a"), "failed")
    assert f"with the evidence in {fleet.repository}" in fleet.promote("a", status=1).stderr
    assert fleet.tagged is None


def test_a_dry_run_shows_the_difference_and_writes_nothing(fleet, front):
    fleet.promote("a")
    front.requests.clear()
    said = fleet.promote("b", "--dry-run").stdout
    assert "tool 1.a -> 1.b" in said and "would hold" in said
    assert {line.split()[0] for line in front.requests} == {"GET"}


def test_rollback_goes_ever_further_back_past_what_no_longer_passes(fleet):
    for name in "abcde":
        fleet.promote(name)
    fleet.roll_back()
    assert fleet.tagged == "d"
    fleet.deprecate("c")
    fleet.evaluate(fleet.pinned("b"), "failed")
    assert fleet.roll_back().stderr.count("passing over") == 2
    assert fleet.tagged == "a"
    assert "no earlier image" in fleet.roll_back(status=1).stderr
    assert fleet.tagged == "a"


def test_a_deprecation_warns_before_its_date_and_reaches_every_channel(fleet):
    channels = [fleet.channel, f"{fleet.repository}:testing"]
    for channel in channels:
        fleet.promote("a", to=channel)
    fleet.promote("b", to=f"{fleet.repository}:unrelated")
    answer = json.loads(fleet.deprecate("a", "--date", "2999-01-31", "--json").stdout)
    assert (answer["channels"], answer["from"]) == (channels, "2999-01-31T00:00:00Z")
    result = fleet.project.run("verify", fleet.channel, "--policy", "current.toml")
    assert "to be deprecated from 2999-01-31" in result.stdout + result.stderr

    fleet.deprecate("a", "--date", "2020-01-31")
    assert "the earliest date holds" in fleet.deprecate("a", "--date", "2999-01-31").stderr
    fleet.project.run("pull", fleet.channel, "-o", "pulled")
    assert "since 2020-01-31" in fleet.failures("pulled", "policy.toml")["deprecation"]


def test_each_platform_of_an_index_is_current_and_deprecated_with_it(fleet):
    text = '[image]\nname = "app"\nplatforms = ["linux/amd64", "linux/arm64"]'
    image = fleet.project.build(text, "--key", "build.key", output="a")
    fleet.digests["a"] = image.digest
    for name in ("policy.toml", "current.toml"):
        fleet.project.write(name, (fleet.project.path / name).read_text().replace(EVALUATION, ""))
    fleet.promote("a")
    child = f"{fleet.repository}@{image.document(image.root)['manifests'][1]['digest']}"
    assert fleet.failures(child) == {}
    fleet.deprecate("a")
    assert set(fleet.failures(child)) == {"deprecation", "channel"}


INTERRUPTIONS = {
    "copying": lambda request: request.command == "PUT" and "/blobs/" in request.path,
    "recording": writes_a_record,
    "tagging": moves_the_tag,
}


@pytest.mark.parametrize("moment", INTERRUPTIONS)
def test_an_interrupted_promotion_can_be_repeated(fleet, front, moment):
    fleet.promote("a")
    front.intercept = lambda request: INTERRUPTIONS[moment](request) and request.answer(400)
    fleet.promote("b", status=4)
    front.intercept = None
    assert fleet.tagged == "a"
    if moment == "tagging":
        assert "did not finish" in fleet.failures(fleet.channel)["channel"]
    for _ in range(2):
        fleet.promote("b")
        assert (fleet.tagged, fleet.story()) == ("b", ["promote a", "promote b*"])


def test_an_interrupted_rollback_is_finished_not_taken_further(fleet, front):
    for name in "abc":
        fleet.promote(name)
    front.intercept = lambda request: moves_the_tag(request) and request.answer(400)
    fleet.roll_back(status=4)
    front.intercept = None
    fleet.roll_back()
    assert (fleet.tagged, fleet.story()[3:]) == ("b", ["rollback b*"])


@pytest.mark.parametrize("repeated", [False, True], ids=["given up", "repeated"])
def test_rollback_returns_only_to_what_the_tag_has_named(fleet, front, repeated):
    fleet.promote("a")
    front.intercept = lambda request: moves_the_tag(request) and request.answer(400)
    fleet.promote("b", status=4)
    front.intercept = None
    fleet.deprecate("a", "--date", "2999-01-31")
    if repeated:
        fleet.promote("b")
    fleet.promote("c")
    fleet.roll_back()
    assert fleet.tagged == ("b" if repeated else "a")


def race(fleet, front, moment):
    """Holds the promotion of "b" at `moment` while that of "c" runs from start to end."""
    reached, resume = threading.Event(), threading.Event()

    def hold_once(request):
        if moment(request) and not reached.is_set():
            reached.set()
            resume.wait(300)

    fleet.promote("a")
    fleet.build("b")
    front.intercept = hold_once
    with ThreadPoolExecutor() as pool:
        held = pool.submit(fleet.promote, "b", status=4)
        try:
            assert reached.wait(300)
            fleet.promote("c")
        finally:
            resume.set()
    assert f"at the same time, so it does not hold {fleet.digests['b']}" in held.result().stderr
    assert fleet.tagged == "c" and fleet.failures(fleet.channel) == {}


def test_the_loser_of_a_race_to_record_is_told_and_stays_in_the_history(fleet, front):
    race(fleet, front, writes_a_record)
    assert sorted(fleet.story()) == ["promote a", "promote b?", "promote c*"]
    fleet.roll_back()
    assert fleet.tagged == "a"
    newest, *fork, _ = fleet.history()["records"]
    assert {newest["previous"], *newest["abandons"]} == {record["id"] for record in fork}


def test_the_loser_of_a_race_to_the_tag_puts_it_right(fleet, front):
    race(fleet, front, moves_the_tag)
    assert fleet.story() == ["promote a", "promote b", "promote c*"]


def test_when_both_racers_see_each_other_both_stop(fleet, front):
    fleet.promote("a")
    fleet.build("b")
    fleet.build("c")
    meeting = threading.Barrier(2)

    def write_together(request):
        if request.command != "PUT" or ".record-" not in request.path:
            return False
        if b"urn:imgbuild:release:v1" not in request.body:
            return False
        meeting.wait(300)
        status = fleet.registry.put_manifest("app", request.path.split("/")[-1], request.body)
        meeting.wait(300)
        return request.answer(201, status)

    front.intercept = write_together
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: fleet.promote(name, status=4), "bc"))
    front.intercept = None
    assert fleet.tagged == "a" and len(fleet.story(status=1)) == 3
    fleet.promote("b")
    assert fleet.tagged == "b" and fleet.failures(fleet.channel) == {}


def test_a_tag_moved_by_hand_is_detected_and_can_be_put_back(fleet):
    for name in "abc":
        fleet.promote(name)
    for name, reason in [("b", "unfinished"), ("a", "tag_moved")]:
        fleet.registry.move_tag("app", "stable", fleet.digests[name])
        assert fleet.history(status=1)["problem"]["reason"] == reason
        assert "by hand" in fleet.failures(fleet.channel)["channel"]
    assert "by hand" in fleet.roll_back().stderr
    assert (fleet.tagged, fleet.story()[-1]) == ("c", "promote c*")


def test_a_withheld_record_breaks_the_chain_until_the_gap_is_accepted(fleet):
    for name in "abc":
        fleet.promote(name)
    lost = fleet.history()["records"][1]["id"]
    fleet.withhold(1)
    assert fleet.history(status=1)["problem"]["reason"] == "broken_chain"
    assert lost in fleet.failures(fleet.channel)["channel"]
    assert "--accept-gap" in fleet.promote("d", status=1).stderr
    fleet.promote("d", "--accept-gap")
    assert fleet.story() == ["promote a", "promote c", "promote d*"]
    assert fleet.history()["records"][0]["missing"] == [lost]

    fleet.withhold(-1)
    fleet.withhold(-1)
    assert "moved by hand" in fleet.failures(fleet.channel)["channel"]


def test_only_release_keys_make_history(fleet):
    fleet.promote("a")
    assert (
        "not one of the policy's release keys"
        in fleet.promote("b", key="eval.key", status=1).stderr
    )
    fleet.reach_through(fleet.registry, ["release.pub", "eval.pub"])
    fleet.promote("b", key="eval.key")
    fleet.release("deprecate", fleet.pinned("a"), "--reason", "spite", key="eval.key")

    fleet.reach_through(fleet.registry)
    assert fleet.story(status=1) == ["promote a"]
    assert "moved by hand" in fleet.failures(fleet.channel)["channel"]
    assert fleet.failures(fleet.pinned("a"), "policy.toml") == {}

    fleet.reach_through(fleet.registry, ["eval.pub"])  # the first key has been retired
    assert fleet.story() == ["promote a", "promote b*", "deprecate a"]


def test_one_channels_record_does_not_count_in_another(fleet):
    fleet.promote("a")
    listed, tag = fleet.records()
    fleet.promote("b", to=f"{fleet.repository}:testing")
    for other in fleet.registry.tags("app"):
        entries = fleet.registry.manifest("app", other).get("manifests", [])
        listed += [e for e in entries if "urn:imgbuild:release" in json.dumps(e) and other != tag]
    assert len(listed) == 2
    fleet.registry.put_manifest(
        "app", tag, {**fleet.registry.manifest("app", tag), "manifests": listed}
    )
    fleet.registry.move_tag("app", "stable", fleet.digests["b"])
    assert fleet.story(status=1) == ["promote a"]


def test_a_wrong_command_is_explained(fleet):
    fleet.promote("a")
    for words, status, said in [
        (["promote", "a"], 2, "--to REPOSITORY:TAG"),
        (["promote", "a", "--to", fleet.repository], 3, "is not a channel"),
        (["promote", "a", "--to", fleet.pinned("a")], 3, "is not a channel"),
        (["rollback", f"{fleet.repository}:new"], 1, "has no history"),
        (["deprecate", fleet.channel], 2, "--reason"),
        (["deprecate", fleet.repository, "--reason=x"], 2, "by its tag or digest"),
        (["deprecate", fleet.channel, "--reason=x", "--date=soon"], 2, "like 2030-01-31"),
        (["deprecate", fleet.channel, "--reason=x", "--date=2030-31-01"], 2, "like 2030-01-31"),
    ]:
        assert said in fleet.release(*words, status=status).stderr
    assert fleet.story() == ["promote a*"]


def test_promoting_the_current_image_under_a_new_key_lets_the_old_one_go(fleet):
    fleet.project.run("keygen", "next")
    for name in "ab":
        fleet.promote(name)
    fleet.reach_through(fleet.registry, ["release.pub", "next.pub"])
    for _ in range(2):
        assert "by record 3" in fleet.promote("b", key="next.key").stdout
    fleet.reach_through(fleet.registry, ["next.pub"])
    assert fleet.failures(fleet.channel) == {}
    assert fleet.story() == ["promote a", "promote b", "promote b*"]
    fleet.roll_back(key="next.key")
    assert fleet.tagged == "a"


def test_a_deprecation_finds_channels_that_are_listed_without_their_names(fleet):
    fleet.promote("a")
    index_tag = fleet.registry.digest("app", "imgbuild.channels").replace(":", "-")
    index = fleet.registry.manifest("app", index_tag)
    del index["manifests"][0]["annotations"]
    fleet.registry.put_manifest("app", index_tag, index)
    assert json.loads(fleet.deprecate("a", "--json").stdout)["channels"] == [fleet.channel]


def test_a_deprecation_names_the_channels_that_it_cannot_tell(fleet, start_front):
    fleet.promote("a")
    channel = fleet.channel
    fleet.reach_through(fleet.registry, ["eval.pub"])
    said = fleet.release("deprecate", fleet.pinned("a"), "--reason=x", key="eval.key").stderr
    assert f"{channel} may have held it, but is not told" in said
    fleet.reach_through(start_front())
    assert f"{channel} is a channel under another name" in fleet.deprecate("a").stderr


def test_a_verdict_says_how_many_records_it_passed_over(fleet):
    fleet.promote("a")
    fleet.reach_through(fleet.registry, ["release.pub", "eval.pub"])
    fleet.release("deprecate", fleet.pinned("a"), "--reason", "spite", key="eval.key")
    fleet.reach_through(fleet.registry)
    said = fleet.project.run("verify", "a", "--policy", "current.toml").stdout
    assert "passing over 1 record by no release key" in said
