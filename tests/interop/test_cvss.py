"""`scan` scores 10,000 seeded vectors of each CVSS version as Red Hat's `cvss` library does."""

import json
import random
import zipfile

import cvss
import pytest

from support.audit import advisory, package, rated, scan

VECTORS = 10_000
BASE_4 = "AV:NALP AC:LH AT:NP PR:NLH UI:NPA VC:HLN VI:HLN VA:HLN SC:HLN SI:HLN SA:HLN"
OPTIONAL_4 = (
    "E:XAPU CR:XHML IR:XHML AR:XHML MAV:XNALP MAC:XLH MAT:XNP MPR:XNLH MUI:XNPA MVC:XHLN MVI:XHLN "
    "MVA:XHLN MSC:XHLN MSI:XSHLN MSA:XSHLN S:XNP AU:XNY R:XAUI"
)


def vector(rng, prefix, base, optional):
    share = rng.choice([0, 0.3, 0.9])
    metrics = base.split() + [metric for metric in optional.split() if rng.random() < share]
    pairs = (metric.split(":") for metric in metrics)
    return prefix + "/".join(f"{name}:{rng.choice(values)}" for name, values in pairs)


@pytest.mark.parametrize(
    ("reference", "prefix", "base", "optional"),
    [
        ("CVSS2", "", "AV:LAN AC:HML Au:MSN C:NPC I:NPC A:NPC", "E:UFH CR:LMH"),
        ("CVSS3", "CVSS:3.1/", "AV:NALP AC:LH PR:NLH UI:NR S:UC C:HLN I:HLN A:HLN", "E:XUPFH"),
        ("CVSS4", "CVSS:4.0/", BASE_4, OPTIONAL_4),
    ],
    ids=["2", "3.1", "4.0"],
)
def test_scores_agree(project, reference, prefix, base, optional):
    rng = random.Random(reference)
    vectors = [vector(rng, prefix, base, optional) for _ in range(VECTORS)]
    with zipfile.ZipFile(project.path / "all.zip", "w") as export:
        for number, text in enumerate(vectors):
            record = advisory(str(number), "npm", "a", severity=rated(text))
            export.writestr(f"{number}.json", json.dumps(record))
    findings = scan(project, [package("npm", "a", "1.0.0")], db="all.zip")["findings"]
    assert len(findings) == VECTORS and all(f["severity"] != "unknown" for f in findings)
    ours = {vectors[int(finding["id"])]: finding.get("score", 0) for finding in findings}
    assert ours == {text: float(getattr(cvss, reference)(text).base_score) for text in ours}
