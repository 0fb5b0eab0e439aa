"""An agent can work on a task in recipes/benchmark.toml, and cannot read the answer."""

from support.benchmark import RECIPE, publish_project
from support.machine import needs_root

WORK = """
set -e
python -c 'import sys; print(*sys.version_info[:2])'
python -c 'from importlib.metadata import version; print(version("halves"))'
git status --porcelain
git log --all --oneline | wc -l
! pytest --quiet >&2 || exit 1
sed -i 's|//|/|' src/halves.py
pytest --quiet >&2
git diff --name-only
"""


@needs_root
def test_a_task_can_be_solved_offline(real_project, tmp_path):
    commit = publish_project(real_project, tmp_path / "forge")
    image = real_project.build(RECIPE)
    shown = real_project.run("run", "out", "--", "sh", "-c", WORK, input="").stdout
    assert shown.splitlines() == ["3 9", f"1.1.dev1+g{commit[:9]}", "2", "src/halves.py"]
    stated = image.provenance["predicate"]["buildDefinition"]["internalParameters"]
    assert [(r["head"], r["leftovers"]) for r in stated["gitRepositories"]] == [(commit, "none")]
