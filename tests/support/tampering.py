"""Tables of ways to cheat the gate, each with the words that its rejection must hold.

rejected_with = Table()

@rejected_with("sbom: no SPDX SBOM is attached")
def missing_sbom(gate, evidence):
    evidence.remove(SPDX)

test_tampering_is_rejected = rejected_with.test()
"""

import pytest

from support.gate import files_recipe


def accepted_image(gate):
    """Leaves a built and evaluated image in out/."""
    gate.build()
    gate.evaluate()
    gate.accepts("out")


def other_image(gate):
    """The evidence of a second accepted image, in other/."""
    gate.build(files_recipe("other"), output="other")
    gate.evaluate(image="other")
    return gate.evidence("other")


class Table:
    """`prepare` must leave an image in out/ that policy.toml accepts."""

    def __init__(self, prepare=accepted_image):
        self.prepare, self.rows = prepare, []

    def __call__(self, reason):
        """The row gets the gate and the evidence of out/, and may return words for `verify`."""

        def register(tamper):
            self.rows.append(pytest.param(tamper, reason, id=tamper.__name__))

        return register

    def test(self):
        """Call it after the last row."""
        assert self.rows

        @pytest.mark.parametrize(("tamper", "reason"), self.rows)
        def test(gate, tamper, reason):
            self.prepare(gate)
            words = tamper(gate, gate.evidence()) or ["out"]
            assert reason in gate.rejects(*words)

        return test
