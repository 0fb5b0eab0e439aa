"""A git checkout that holds a gate's recipe."""

from support.machine import sh, tool

ORIGIN = "https://git.example.com/platform/images"


def git(gate, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return sh(tool("git"), *identity, *words, cwd=gate.path).stdout.strip()


def commit_recipe(gate):
    """Leaves the branch main checked out, with ORIGIN in git's own spelling as its remote."""
    gate.build()
    git(gate, "init", "--initial-branch=main")
    git(gate, "remote", "add", "origin", "git@git.example.com:platform/images.git")
    git(gate, "add", "recipe.toml", "recipe.lock")
    git(gate, "commit", "-m", "Add a recipe")
