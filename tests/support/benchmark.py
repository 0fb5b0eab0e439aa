"""A project for recipes/benchmark.toml: it has a bug, a test of that, and later the fix."""

from support.forge import Repository
from support.machine import ROOT

RECIPE = (ROOT / "recipes/benchmark.toml").read_text()
FILES = {
    ".gitignore": "*.egg-info\n__pycache__\n",
    "pyproject.toml": """
[build-system]
requires = ["setuptools>=64", "setuptools_scm>=8"]
build-backend = "setuptools.build_meta"
[project]
name = "halves"
dynamic = ["version"]
dependencies = ["six"]
[tool.setuptools_scm]
""",
    "src/halves.py": "import six\n\n\ndef half(number):\n    return number // 2\n",
    "tests/test_half.py": "from halves import half\n\n\ndef test():\n    assert half(3) == 1.5\n",
}


def publish_project(project, folder):
    """Approves a forge beside the machine's mirrors, and returns the task's commit."""
    repository = Repository(folder / "team/project.git")
    repository.git("tag", "-a", "-m", "release", "v1.0", repository.commit(FILES))
    commit = repository.commit({**FILES, "README": "Halves numbers.\n"})
    repository.git("branch", "before-the-fix", commit)
    fixed = {**FILES, "src/halves.py": FILES["src/halves.py"].replace("//", "/")}
    repository.git("tag", "v2.0", repository.commit(fixed))
    project.run("mirrors", "adopt")
    project.run("mirrors", "add", "forge", folder)
    return commit
