"""Which digests `release admission` lists. tests/interop has an API server enforce them."""

import json

import pytest
import yaml

from support.admission import POLICY, Channel, admitted
from support.machine import tool


@pytest.fixture
def channel(project, registry):
    return Channel(project, registry)


def test_every_release_that_still_passes_is_admitted(channel):
    first, second, third = (channel.promote(text) for text in "abc")
    assert admitted(channel.admission()) == [third, second, first]
    channel.deprecate(second)
    channel.deprecate(first, "--date", "2999-01-01")
    result = channel.admission()
    assert admitted(result) == [third, first]
    assert f"refuses {second}: " in result.stderr
    assert "to be deprecated from 2999-01-01" in result.stderr


def test_an_aged_evaluation_empties_the_list(project, channel):
    channel.promote("a")
    project.program = [tool("faketime"), "-f", "+91d", *project.program]
    result = channel.admission()
    assert admitted(result) == []
    assert "no image passes the policy" in result.stderr


def test_a_policy_that_demands_the_current_image_admits_only_that(project, channel):
    _, current = (channel.promote(text) for text in "ab")
    project.write("policy.toml", f'{POLICY}[release]\nchannel = "{channel.name}"\n')
    assert admitted(channel.admission()) == [current]


def test_channels_are_joined_and_a_refusal_wins(channel, registry):
    other = f"{registry.host}/team/other:stable"
    shared, own = channel.promote("a", to=other), channel.promote("b", to=other)
    assert channel.promote("a") == shared
    assert admitted(channel.admission(other)) == [shared, own]
    channel.deprecate(shared)
    assert admitted(channel.admission(other)) == [own]
    assert admitted(channel.release("admission", other, channel.name)) == [own]


def test_yaml_json_and_a_file_hold_the_same_objects(project, channel):
    channel.promote("a")
    text = channel.admission().stdout
    objects = list(yaml.safe_load_all(text))
    assert [item["metadata"]["name"] for item in objects] == ["imgbuild-team-app-stable"] * 3
    assert json.loads(channel.admission("--json").stdout)["items"] == objects
    assert channel.admission("-o", "admission.yaml").stdout == ""
    assert (project.path / "admission.yaml").read_text() == text


def test_a_channel_that_cannot_be_trusted_or_reached_gives_nothing(project, channel, registry):
    assert channel.admission(status=1).stdout == ""
    first, _, _ = (channel.promote(text) for text in "abc")
    registry.move_tag("team/app", "stable", first)
    old = project.write("admission.yaml", "old")
    assert "by hand" in channel.admission("-o", old, status=1).stderr
    registry.close()
    channel.admission("-o", old, status=4)
    assert old.read_text() == "old"


@pytest.mark.parametrize(
    ("flags", "message"),
    [(("--namespace", "a.b"), "name of a namespace"), (("--name", "A"), "name of a policy")],
)
def test_a_name_that_kubernetes_would_refuse_is_explained(channel, flags, message):
    assert message in channel.admission(*flags, status=2).stderr
