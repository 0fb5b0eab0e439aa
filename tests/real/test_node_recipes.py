"""recipes/node.toml and recipes/coding-agent.toml do real work, and always give one digest."""

import shutil

import pytest

from support.machine import ROOT, needs_root
from support.npm import run_npm
from support.project import Project
from support.runc import run_under_runc

TYPESCRIPT = """
echo 'const squares: number[] = [1, 2, 3].map(n => n * n); console.log(squares.join())' >a.ts
tsc --strict --skipLibCheck a.ts && node a.js
"""
C = """
printf '#include <stdio.h>\\nint main(void) { printf("%%d\\\\n", 6 * 7); }' >b.c
cc -Wall -Werror -o b b.c && ./b
esbuild --minify a.ts | node
"""
WORK = {
    "node": (TYPESCRIPT, ["1,4,9"]),
    "coding-agent": (TYPESCRIPT + C, ["1,4,9", "42", "1,4,9"]),
}


@needs_root
@pytest.mark.parametrize("name", WORK)
def test_the_recipe_is_reproducible_and_does_real_work(real_project, tmp_path, name):
    text = (ROOT / "recipes" / f"{name}.toml").read_text()
    real_project.write("recipe.toml", text)
    real_project.run("vendor", "recipe.toml", "-o", tmp_path / "vendor")

    # Both caches start empty. The vendor folder spares the real mirrors a second download.
    first, second = (Project(tmp_path / folder) for folder in ("first", "second"))
    for project in (first, second):
        shutil.copy(real_project.path / "recipe.lock", project.path)
        project.env["IMGBUILD_MIRRORS"] = str(tmp_path / "vendor")
    image = first.build(text, "--locked")
    assert second.build(text, "--locked", umask=0o077).digest == image.digest

    root = image.extract(tmp_path / "root")
    script, expected = WORK[name]
    script = f"set -e; id -un; touch /home/agent/x 2>/dev/null || echo read-only\n{script}"
    result = run_under_runc(image, root, "sh", "-c", script, writable=("/tmp", "/workspace"))
    assert result.stdout.split() == ["agent", "read-only", *expected]
    run_npm(root / "opt/node", "ls", "--all")

    note = '\n[[file]]\npath = "/etc/note"\ntext = "edited"\n'
    edited = first.build(text + note, output="edited")
    assert any(stage.endswith(" apt") for stage in edited.cached_stages)
    assert edited.layers[:-1] == image.layers[:-1]
