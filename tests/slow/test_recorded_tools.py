"""Real package managers in recorded steps, against the registries that they use by default.

IMGBUILD_TEST_MIRRORS may name a mirrors file that replaces those.
"""

import difflib
import json
import os
import shutil

import pytest

from support.image import Image
from support.machine import ARCH, needs_root, tool
from support.npm import Package, Registry
from support.python import Index, Wheel
from support.recording import build_afresh, build_from_vendor, recorded_pins, run

pytestmark = needs_root

PIP = "pip install --break-system-packages"
CARGO_PROJECT = """
mkdir -p /app/src && cd /app
printf '[package]\\nname="app"\\nedition="2021"\\n[dependencies]\\nitoa="1"\\n' > Cargo.toml
echo 'pub use itoa::Buffer;' > src/lib.rs
cargo build --release
"""
GO_PROJECT = """
mkdir /app && cd /app && go mod init app
echo 'package main; import "github.com/google/uuid"; func main() { println(uuid.Nil.ID()) }' > m.go
go get github.com/google/uuid@v1.6.0 && go build -o /usr/local/bin/app
"""
MAVEN_PROJECT = """
mkdir /app && cd /app
echo '<project><modelVersion>4.0.0</modelVersion>
<groupId>app</groupId><artifactId>app</artifactId><version>1</version>
<build><extensions><extension>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
</extension></extensions></build></project>' > pom.xml
JAVA_HOME=$(echo /usr/lib/jvm/java-17-*) /usr/share/maven/bin/mvn --batch-mode validate
"""
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def project(real_project):
    if "IMGBUILD_TEST_MIRRORS" in os.environ:
        real_project.env["IMGBUILD_MIRRORS"] = os.environ["IMGBUILD_TEST_MIRRORS"]
    return real_project


def debian(*packages, scripts=False):
    return (
        '[image]\nname = "tools"\n[apt]\nsuite = "bookworm"\n'
        f"packages = {json.dumps(packages)}\nscripts = {json.dumps(scripts)}\n"
    )


def program(project, name):
    shutil.copy(tool(name), project.path / name)
    return f'[[file]]\npath = "/usr/local/bin/{name}"\nsource = "{name}"\n'


def debian_url(project):
    (url,) = (m["urls"][0] for m in project.json("mirrors")["mirrors"] if m["name"] == "debian")
    return url.rstrip("/")


def apt_sources(project):
    line = f"deb {debian_url(project)} bookworm main"
    return f'[[file]]\npath = "/etc/apt/sources.list"\ntext = "{line}\\n"\n'


def kept_size(project, lock="recipe.lock"):
    files = [project.path / lock, *(project.path / f"{lock}.d").iterdir()]
    return sum(file.stat().st_size for file in files)


def prove(project, recipe, *purls):
    """Locks it; then one digest twice from an empty cache, and again from a vendor folder."""
    image = project.build(recipe)
    listed = {c["purl"].split("@")[0] for c in image.components}
    assert set(purls) <= listed
    print(f"{len(recorded_pins(project))} recorded pins, {kept_size(project)} bytes to commit")
    assert "kept whole" not in image.result.stderr and "only pinned" not in image.result.stderr
    assert kept_size(project) < 1_000_000
    assert build_afresh(project, "--check-reproducible").digest == image.digest
    assert build_from_vendor(project).digest == image.digest
    return image


def test_apt(project):
    steps = run("update", "apt-get update") + run("install", "apt-get install -y jq tree")
    base = debian("apt", scripts=True) + apt_sources(project)
    prove(project, base + steps, "pkg:deb/debian/jq", "pkg:deb/debian/libonig5")


def test_pip(project):
    steps = run("wheels", f"{PIP} requests") + run("sdist", f"{PIP} --no-binary six six")
    prove(project, debian("python3-pip") + steps, "pkg:pypi/requests", "pkg:pypi/six")


def test_uv(project):
    step = run("install", "uv venv /opt/env && uv pip install --python /opt/env httpx")
    prove(project, debian("python3") + program(project, "uv") + step, "pkg:pypi/httpx")


def test_npm(project):
    step = run("install", "npm install --global esbuild semver")
    prove(project, debian("npm") + step, "pkg:npm/esbuild")


def test_cargo(project):
    prove(project, debian("cargo-web") + run("build", CARGO_PROJECT))
    assert recorded_pins(project)["itoa"]["ecosystem"] == "cargo"


def test_go(project):
    step = run("build", GO_PROJECT, 'env = { CGO_ENABLED = "0" }')
    prove(project, debian("golang-go") + step, "pkg:golang/github.com/google/uuid")


def test_maven(project):
    prove(project, debian("maven", scripts=True) + run("resolve", MAVEN_PROJECT))
    assert any(pin["version"] == "4.13.2" for pin in recorded_pins(project).values())


def test_conda(project):
    step = run("create", "micromamba create -y -r /opt/mamba -p /opt/env -c conda-forge jq")
    prove(project, debian() + program(project, "micromamba") + step, "pkg:conda/jq")


def test_hugging_face(project):
    script = f'import huggingface_hub as hub; hub.hf_hub_download("{MODEL}", "tokenizer.json")'
    steps = run("client", f"{PIP} huggingface_hub") + run("model", f"python3 -c '{script}' ")
    image = prove(project, debian("python3-pip") + steps)
    assert any(path.endswith("/tokenizer.json") for path in image.files)


@pytest.mark.skipif(ARCH != "amd64", reason="arm64 must be foreign")
def test_an_emulated_step_with_no_mirrors_file(real_project):
    tool("qemu-aarch64-static")
    project, url = real_project, debian_url(real_project)
    base = debian("busybox").replace("[apt]", 'platforms = ["linux/arm64"]\n[apt]')
    lock_again(project, base)
    (path,) = (pin["path"] for pin in project.lock()["package"] if pin["name"] == "busybox")
    command = f"uname -m > /machine && busybox wget -q -O /fetched {url}/{path}"
    image = prove(project, base + run("get", command))
    assert image.files["/machine"].text == "aarch64\n" and "/fetched" in image.files
    assert "`imgbuild mirrors approve recipe.lock`" in image.result.stderr
    assert len(project.json("mirrors", "approve", "recipe.lock")["names"]) == 1


def lock_again(project, recipe, *flags):
    project.write("recipe.toml", recipe)
    return project.run("lock", "recipe.toml", *flags).stdout.splitlines()


def approve_loopback(project, url, *flags):
    project.run("mirrors", "adopt")
    project.run("mirrors", "add", "loopback", url, *flags)


def check_that_few_pins_move(project, installing, publish):
    """`a` needs `b`. `installing` makes a recipe of requirements, with "@" before a version."""
    publish("1.0.0")
    image = project.build(installing("a"))
    publish("2.0.0")
    assert build_afresh(project).digest == image.digest
    assert lock_again(project, installing("a c")) == ["+ c 2.0.0"]
    assert lock_again(project, installing("a@2.0.0 c")) == ["~ a 1.0.0 -> 2.0.0"]
    assert lock_again(project, installing("a@2.0.0 c"), "--update", "b") == ["~ b 1.0.0 -> 2.0.0"]
    assert lock_again(project, installing("c")) == ["- a 2.0.0", "- b 2.0.0"]


def test_an_edit_moves_few_of_pips_pins(real_project, serve, tmp_path):
    index, url = Index(tmp_path / "site/simple"), "https://index.example.com"
    approve_loopback(real_project, serve(tmp_path / "site").url, "--replaces", url)

    def installing(names):
        command = f"{PIP} --index-url {url}/simple {names.replace('@', '==')}"
        return debian("python3-pip") + run("install", command)

    def publish(version):
        index.publish(Wheel("a", version, requires=["b"]), Wheel("b", version), Wheel("c", version))

    check_that_few_pins_move(real_project, installing, publish)


def test_an_edit_moves_few_of_npms_pins(real_project, serve, tmp_path):
    registry = Registry(serve(tmp_path))
    approve_loopback(real_project, registry.url)

    def installing(names):
        return debian("npm") + run("install", f"npm install -g --registry {registry.url} {names}")

    def publish(version):
        registry.publish(Package("a", version, dependencies={"b": "*"}))
        registry.publish(Package("b", version), Package("c", version))

    check_that_few_pins_move(real_project, installing, publish)


def test_a_dockerfiles_lock_is_small_and_its_diff_readable(real_project, registry):
    project = real_project
    project.build(debian("apt", scripts=True) + apt_sources(project))
    project.run("push", "out", f"{registry.host}/library/debian:12", "--plain-http")
    approve_loopback(project, registry.url, "--replaces", "docker.io")
    text = f"""
        FROM debian:12
        RUN apt-get update && apt-get install -y --no-install-recommends python3-pip npm
        RUN npm install --global express@4
        RUN {PIP} requests iniconfig==2.0.0
    """
    project.write("Dockerfile", text)
    project.run("lock", "Dockerfile")
    size, lock = kept_size(project, "Dockerfile.lock"), project.path / "Dockerfile.lock"
    print(f"{len(project.lock(lock.name)['package'])} pins, {size} bytes to commit")

    before = lock.read_text().splitlines()
    project.write("Dockerfile", text.replace("2.0.0", "2.1.0"))
    assert project.run("lock", "Dockerfile").stdout == "~ iniconfig 2.0.0 -> 2.1.0\n"
    diff = list(difflib.unified_diff(before, lock.read_text().splitlines(), n=1, lineterm=""))
    print(*diff, sep="\n")
    assert {' name = "iniconfig"', '-version = "2.0.0"', '+version = "2.1.0"'} <= set(diff)
    assert len(diff) < 40 and size < 1_000_000


def test_sudo_and_su_reach_the_recorder(real_project, registry):
    project = real_project
    project.build(debian("apt", "sudo", "python3-pip", scripts=True) + apt_sources(project))
    project.run("push", "out", f"{registry.host}/library/debian:12", "--plain-http")
    approve_loopback(project, registry.url, "--replaces", "docker.io")
    text = f"""
        FROM debian:12
        RUN useradd -m u && echo 'u ALL=(ALL) NOPASSWD:ALL' > /etc/sudoers.d/u
        RUN su - u -c '{PIP} idna'
        USER u
        RUN sudo apt-get update && sudo apt-get install -y tree && sudo {PIP} six
    """
    project.write("Dockerfile", text)
    image = Image(project.path / "out", project.run("Dockerfile", "-o", "out"))
    listed = {component["purl"].split("@")[0] for component in image.components}
    assert {"pkg:deb/debian/tree", "pkg:pypi/idna", "pkg:pypi/six"} <= listed
    assert not {"/etc/sudoers.d/imgbuild", "/etc/profile.d/imgbuild.sh"} & set(image.files)
