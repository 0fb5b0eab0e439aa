"""A release channel, and the admission objects that imgbuild writes for it."""

import re

import yaml

from support.gate import KEYS, Gate, files_recipe

POLICY = KEYS + 'release = ["release.pub"]\n[evaluation]\nharness = ["bench"]\nmax_age = "90d"\n'


class Channel:
    def __init__(self, project, registry):
        self.project, self.gate = project, Gate(project)
        self.repository = f"{registry.host}/team/app"
        self.name = f"{self.repository}:stable"
        project.run("keygen", "release")
        project.write("policy.toml", POLICY)

    def release(self, *words, **options):
        flags = ["--policy", "policy.toml", "--plain-http"]
        return self.project.run("release", *words, *flags, **options)

    def promote(self, text, to=None, **recipe):
        """Builds, evaluates and promotes an image, and returns its digest."""
        image = self.gate.build(files_recipe(text, **recipe))
        self.gate.evaluate()
        self.release("promote", "out", "--to", to or self.name, "--key", "release.key")
        return image.digest

    def deprecate(self, digest, *flags):
        image = f"{self.repository}@{digest}"
        self.release("deprecate", image, "--reason", "leaks", "--key", "release.key", *flags)

    def admission(self, *words, **options):
        return self.release("admission", self.name, *words, **options)


def admitted(result):
    """The digests in the policy, which the ConfigMap must list too."""
    listing, policy, _ = yaml.safe_load_all(result.stdout)
    digests = re.findall("'(sha256:[0-9a-f]{64})'", str(policy["spec"]["variables"]))
    assert listing["data"]["digests"].split() == digests
    return digests
