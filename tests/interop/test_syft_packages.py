"""syft finds the packages that imgbuild finds, apart from what docs/reference/evidence.md says."""

import json
from pathlib import Path
from urllib.parse import unquote

from support.debian import File
from support.installed import ALPINE, APK_DATABASE, ON_BASE, ROCKY, apk, gaps, jar, publish_base
from support.machine import ROOT, needs_root, sh, tool
from support.scanners import offline

APP = f'[image]\nname = "app"\n{ON_BASE}'
DEBIANS_MODULES = "/usr/share/nodejs/"
SPEC = """\
Name: sample
Epoch: 2
Version: 1.0~rc1
Release: 3.el9
Summary: A sample
License: MIT
%description
%package libs
Summary: Its libraries
%description libs
%files
%files libs
"""


def listed(components):
    """Leaves out images, what has no purl, and the modules inside Debian's own packages."""
    purls = {
        unquote(component.get("purl", "").partition("?")[0]).lower()
        for component in components
        if not any(p["value"].startswith(DEBIANS_MODULES) for p in component.get("properties", []))
    }
    return {purl for purl in purls if purl and not purl.startswith("pkg:oci/")}


def both(image, folder):
    """The purls that are found by imgbuild, and by syft."""
    words = "syft", f"oci-dir:{image.layout}", "--output=cyclonedx-json"
    theirs = json.loads(offline(folder, *words, SYFT_CHECK_FOR_APP_UPDATE="false"))
    return listed(image.components), listed(theirs["components"])


def types(purls):
    return {purl[4:].partition("/")[0] for purl in purls}


@needs_root
def test_debian_with_python_npm_go_rust_and_a_jar(real_project, tmp_path):
    real_project.write("extra/oras", Path(tool("oras")).read_bytes()).chmod(0o755)
    real_project.write("extra/uv", (ROOT / "build/tools/venv/bin/uv").read_bytes()).chmod(0o755)
    inner = {"lib/text-1.9.jar": jar("org.example:text:1.9")}
    real_project.write("extra/app-1.0.jar", jar("org.example:app:1.0", members=inner))
    real_project.write(
        "parent.toml",
        """
        image = { name = "parent", compression = "gzip" }
        apt = { suite = "bookworm", packages = ["python3", "nodejs"] }
        python.packages = ["requests==2.31.0"]
        npm.packages = ["debug@4.3.4"]
        file = [{ path = "/opt/extra", source = "extra" }]
        """,
    )
    built = real_project.build_named("parent.toml", output="parent")
    ours, theirs = both(built, tmp_path)
    assert types(ours) == {"deb", "pypi", "npm", "golang", "cargo", "maven"}
    assert gaps(built) == []
    assert ours == theirs


def test_alpine(project, tmp_path):
    database = apk("musl", "1.2.5-r0") + apk("libcrypto3", "3.3.1_p1-r2", "openssl")
    publish_base(project, {**ALPINE, APK_DATABASE: database})
    ours, theirs = both(project.build(APP), tmp_path)
    assert ours == theirs and len(ours) == 2


def test_a_database_that_rpm_wrote(project, tmp_path):
    spec, root = project.write("sample.spec", SPEC), tmp_path / "root"
    sh(tool("rpmbuild"), "-bb", f"--define=_topdir {tmp_path}", spec)
    install = "--install", "--justdb", "--nodeps", *tmp_path.glob("RPMS/*/*.rpm")
    sh(tool("rpm"), f"--dbpath={root}", *install)
    files = {f"/var/lib/rpm/{path.name}": File(path.read_bytes()) for path in root.glob("rpmdb*")}
    publish_base(project, ROCKY | files)
    image = project.build(APP)
    ours, theirs = both(image, tmp_path)
    assert ours == theirs and len(ours) == 2
    assert {c["version"] for c in image.components if "rpm" in c["purl"]} == {"2:1.0~rc1-3.el9"}


def test_an_environment_that_micromamba_made(project):
    records = list((ROOT / "build/tools/conda/conda-meta").glob("*.json"))
    publish_base(project, {f"/opt/conda/conda-meta/{r.name}": r.read_bytes() for r in records})
    names = (record.name.rsplit("-", 2) for record in records)
    ours = {
        (c["name"], c["version"]) for c in project.build(APP).components if "conda" in c["purl"]
    }
    assert ours == {(name, version) for name, version, _ in names} != set()
