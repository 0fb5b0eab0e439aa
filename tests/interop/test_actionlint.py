"""actionlint, with shellcheck, accepts the example workflows for GitHub."""

import shutil

from support.machine import ROOT, sh, tool


def test_the_workflows(tmp_path):
    workflows = shutil.copytree(ROOT / "examples/ci/github", tmp_path / ".github/workflows")
    (tmp_path / ".git").mkdir()
    command = [tool("actionlint"), "-shellcheck", tool("shellcheck")]
    assert sh(*command, cwd=tmp_path).stdout == ""

    # It does read them, and follows the call of evaluate.yml.
    called = workflows / "evaluate.yml"
    called.write_text(called.read_text().replace("  image: { type", "  other: { type"))
    assert "image.yml" in sh(*command, cwd=tmp_path, check=False).stdout
