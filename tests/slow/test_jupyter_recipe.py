"""recipes/jupyter.toml under podman: its server answers, and its user can install more."""

from support.machine import ROOT, needs_root
from support.npm import Package, Registry
from support.python import Index, Wheel

SCRIPT = """
set -e
id -un
pip install --quiet --disable-pip-version-check --index-url "$1" greeter
python -c 'import greeter; print(greeter.VERSION)'
npm install --global --silent --no-audit --no-update-notifier --registry "$2" greet
greet
"""
ASK_THE_SERVER = """
import subprocess, urllib.request
server = subprocess.Popen(["jupyter", "server", "--port=8888"], stderr=subprocess.PIPE, text=True)
next(line for line in server.stderr if "is running at" in line)
print(urllib.request.urlopen("http://127.0.0.1:8888/api/kernelspecs?token=secret").read().decode())
server.kill()
"""


@needs_root
def test_the_user_installs_with_pip_and_npm(real_project, tmp_path, serve, podman):
    index = Index(tmp_path / "index")
    index.publish(Wheel("greeter", "4.2"))
    registry = Registry(serve(tmp_path / "nothing"))
    program = "#!/usr/bin/env node\nconsole.log('hello')"
    registry.publish(Package("greet", files={"run.js": program}, bin="run.js"))
    built = real_project.build((ROOT / "recipes/jupyter.toml").read_text())
    assert "warning" not in built.result.stderr

    image = podman("pull", "--quiet", "oci:out/image", cwd=real_project.path).strip()
    run = ["run", "--rm", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
    urls = [serve(index.path).url, registry.url]
    shown = podman(*run, "--network=host", image, "sh", "-c", SCRIPT, "sh", *urls)
    assert shown.split() == ["agent", "4.2", "hello"]
    token = "--env=JUPYTER_TOKEN=secret"
    assert "ipykernel" in podman(
        *run, "--network=none", token, image, "python", "-c", ASK_THE_SERVER
    )
