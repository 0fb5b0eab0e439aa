"""What [conda] installs is what micromamba installs for the same pins."""

import hashlib
import json
import os
import stat

from support.machine import sh, tool

PREFIX = "/opt/conda"
RECIPE = """
[image]
name = "conda"
[apt]
suite = "bookworm"
packages = []
[conda]
packages = ["python=3.9", "numpy", "pytest"]
[[check]]
name = "all bytecode is current"
command = '''
set -e
pytest --version
python -v -c "import json, numpy, pytest" 2>/tmp/log
grep -q "json/__pycache__/decoder.cpython-39.pyc matches" /tmp/log
! grep "bytecode is stale" /tmp/log | grep -v numpy.__config__  # which holds the prefix
'''
"""


def install_with_micromamba(project, folder):
    info = json.loads(sh(tool("micromamba"), "info", "--json").stdout)
    channel = info["channels"][0].rpartition("/")[0]
    pins = [pin for pin in project.lock()["package"] if pin["ecosystem"] == "conda"]
    lines = [f"{channel}/{pin['path']}#sha256:{pin['sha256']}\n" for pin in pins]
    listing = project.write("explicit.txt", "@EXPLICIT\n" + "".join(lines))
    env = os.environ | {"MAMBA_ROOT_PREFIX": str(folder / "root"), "HOME": str(folder)}
    options = ["--yes", "--no-pyc", "--relocate-prefix", PREFIX, "--file", listing]
    sh("micromamba", "create", "--prefix", folder / "env", *options, env=env, umask=0o022)
    return folder / "env"


def test_the_files_are_micromambas(real_project, tmp_path):
    image = real_project.build(RECIPE)
    theirs = install_with_micromamba(real_project, tmp_path)
    ours = {
        path.removeprefix(f"{PREFIX}/"): entry
        for path, entry in image.files.items()
        if path.startswith(f"{PREFIX}/")
    }
    compiled, same, restamped = set(), 0, 0
    for record in theirs.glob("conda-meta/*.json"):
        wanted, found = json.loads(record.read_text()), ours[f"conda-meta/{record.name}"]
        paths = wanted["paths_data"]["paths"]
        compiled |= {path["_path"] for path in paths if path["path_type"] == "pyc_file"}
        if found.content:
            assert sorted(json.loads(found.text)["files"]) == sorted(wanted["files"])
    # It only records the bytecode of noarch packages, which the recipe's check has used.
    generated = compiled | {os.path.dirname(name) for name in compiled}
    listed = {str(path.relative_to(theirs)) for path in theirs.rglob("*")}
    assert sorted(set(ours) ^ (listed | generated))[:20] == []

    for name, entry in ours.items():
        path = theirs / name
        if path.is_symlink():
            assert entry.link == os.readlink(path), name
        elif path.is_dir():
            assert entry.kind == "folder", name
        elif not name.startswith("conda-meta/") and name not in generated:
            content = path.read_bytes()
            assert entry.mode == stat.S_IMODE(path.stat().st_mode), name
            if entry.sha256 == hashlib.sha256(content).hexdigest():
                same += 1
                continue
            content = content[:8] + (315619200).to_bytes(4, "little") + content[12:]
            assert name.endswith(".pyc") and entry.sha256 == hashlib.sha256(content).hexdigest(), (
                name
            )
            restamped += 1
    print(f"{len(ours)} paths: {same} equal files, {restamped} restamped, {len(compiled)} compiled")
    assert same > 1000 and compiled and "bin/pytest" in ours
