"""Generated wheels, sdists and package indexes, and a Debian package of an interpreter."""

import base64
import csv
import gzip
import hashlib
import html
import io
import json
import re
import zipfile
from functools import cache
from pathlib import Path

from support.debian import Deb, File, Link, make_tar
from support.machine import libraries_of, sh

INTERPRETER = Path("/usr/bin/python3").resolve()
SERIES = INTERPRETER.name.removeprefix("python")
VERSION = sh(INTERPRETER, "-V").stdout.split()[1]
CPYTHON = "cp" + SERIES.replace(".", "")
MACHINE = sh("uname", "-m").stdout.strip()
SITE = f"/opt/venv/lib/python{SERIES}/site-packages"


def record_hash(content, algorithm="sha256"):
    digest = base64.urlsafe_b64encode(hashlib.new(algorithm, content).digest())
    return f"{algorithm}={digest.decode().rstrip('=')}"


def metadata(name, version, requires=(), headers=""):
    lines = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    return f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{lines}{headers}"


def as_file(item):
    item = item if isinstance(item, File) else File(item)
    content = item.content.encode() if isinstance(item.content, str) else item.content
    return File(content, item.mode)


class Distribution:
    yanked = False

    @property
    def sha256(self):
        return hashlib.sha256(self.content).hexdigest()

    def entry(self, url="https://elsewhere.example.com/files"):
        """As an inline table of a pylock.toml."""
        return (
            f'{{ url = "{url}/{self.filename}", size = {len(self.content)}, '
            f'hashes = {{ sha256 = "{self.sha256}" }} }}'
        )


class Wheel(Distribution):
    """In a path, INFO and DATA stand for those folders. RECORD knows nothing of `smuggled`."""

    def __init__(
        self,
        name,
        version="1.0",
        files=None,
        *,
        requires=(),
        tag="py3-none-any",
        headers="",
        smuggled=None,
        algorithm="sha256",
    ):
        self.name, self.version = name, version
        module = name.replace("-", "_")
        self.filename = f"{module}-{version}-{tag}.whl"

        def expand(entries):
            folders = {"INFO": f"{module}-{version}.dist-info", "DATA": f"{module}-{version}.data"}
            return {
                re.sub("^(INFO|DATA)", lambda word: folders[word[0]], path): as_file(item)
                for path, item in entries.items()
            }

        listed = expand(
            {
                "INFO/METADATA": metadata(name, version, requires, headers),
                "INFO/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                **({f"{module}.py": f"VERSION = {version!r}\n"} if files is None else files),
            }
        )
        record = io.StringIO()
        csv.writer(record).writerows(
            [(p, record_hash(f.content, algorithm), len(f.content)) for p, f in listed.items()]
            + [(f"{module}-{version}.dist-info/RECORD", "", "")]
        )
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            members = listed | expand({"INFO/RECORD": record.getvalue(), **(smuggled or {})})
            for path, file in members.items():
                info = zipfile.ZipInfo(path)
                info.external_attr = (0o100000 | file.mode) << 16
                archive.writestr(info, file.content, zipfile.ZIP_DEFLATED)
        self.content = stream.getvalue()


class Sdist(Distribution):
    def __init__(self, name, version="1.0", files=None, *, requires=()):
        self.name, self.version = name, version
        self.filename = f"{name}-{version}.tar.gz"
        files = {"PKG-INFO": metadata(name, version, requires), **(files or {})}
        tar = make_tar({f"{name}-{version}/{path}": item for path, item in files.items()})
        self.content = gzip.compress(tar, mtime=0)


class Index:
    """A simple repository in a folder. Its pages are in `form`: "html", "json" or "unhashed"."""

    def __init__(self, folder, form="html"):
        self.path, self.form, self.files = Path(folder), form, []
        (self.path / "files").mkdir(parents=True)
        self.url = self.path.as_uri()

    def publish(self, *files):
        self.files += files
        for file in files:
            (self.path / "files" / file.filename).write_bytes(file.content)
            self.write_page(file.name)
        return files[0]

    def withdraw(self, file):
        self.files.remove(file)
        (self.path / "files" / file.filename).unlink()
        self.write_page(file.name)

    def write_page(self, name):
        files = [file for file in self.files if file.name == name]
        page = self.path / re.sub(r"[-_.]+", "-", name).lower() / "index.html"
        page.parent.mkdir(exist_ok=True)
        page.write_text(self.json_page(files) if self.form == "json" else self.html_page(files))

    def json_page(self, files):
        entries = [
            {
                "filename": file.filename,
                "url": f"../files/{file.filename}",
                "hashes": {"sha256": file.sha256},
                "size": len(file.content),
                "yanked": file.yanked,
            }
            for file in files
        ]
        return json.dumps({"meta": {"api-version": "1.1"}, "files": entries})

    def html_page(self, files):
        return "".join(
            f'<a href="../files/{html.escape(file.filename)}'
            + ("" if self.form == "unhashed" else f"#sha256={file.sha256}")
            + ('" data-yanked="">' if file.yanked else '">')
            + f"{file.filename}</a><br/>\n"
            for file in files
        )


@cache
def interpreter_files():
    """This machine's own interpreter with its libraries, and the core of its standard library."""
    library = Path(f"/usr/lib/python{SERIES}")
    packages = ("encodings", "importlib", "collections", "pathlib", "re", "urllib", "zipfile")
    paths = [INTERPRETER, *library.glob("*.py"), *library.glob("lib-dynload/_codecs_jp.*")]
    paths += library.glob("lib-dynload/_multibytecodec.*")
    paths += [path for package in packages for path in (library / package).rglob("*.py")]
    paths += map(Path, libraries_of(INTERPRETER))
    return {str(path): File(path.read_bytes(), 0o755) for path in paths if path.exists()}


@cache
def python_debs():
    """The package "python3" and what it needs, for glibc 2.36."""
    minimal = f"python{SERIES}-minimal"
    return (
        Deb("python3", VERSION, {"/usr/bin/python3": Link(INTERPRETER.name)}, depends=minimal),
        Deb(minimal, f"{VERSION}-1", interpreter_files(), depends="libc6"),
        Deb("libc6", "2.36-9", source="glibc"),
    )


def recipe(*packages, python="", image="", rest="", debs=()):
    """A recipe for `python_debs`, with further lines for [python], for [image] and after them."""
    return (
        f'[image]\nname = "test"\n{image}\n'
        '[apt]\nsuite = "test"\nupdates = false\nessential = false\nscripts = false\n'
        f"packages = {json.dumps(['python3', *debs])}\n[python]\n{python}\n"
        + ("" if "lockfile" in python else f"packages = {json.dumps(packages)}\n")
        + rest
    )


def check(code):
    """A [[check]] that runs Python code."""
    return f'[[check]]\nname = "code"\ncommand = ["python", "-c", {json.dumps(code)}]\n'


def lock(project, text=None, *flags, status=0):
    """Locks recipe.toml, first writing `text` to it. Returns what was said."""
    if text is not None:
        project.write("recipe.toml", text)
    result = project.run("lock", "recipe.toml", *flags, status=status)
    return result.stdout + result.stderr


def python_pins(project, build_for=None):
    return {
        pin["name"]: pin
        for pin in project.lock().get("package", [])
        if pin["ecosystem"] == "pypi" and pin.get("build_for") == build_for
    }


def versions(project, build_for=None):
    return {name: pin["version"] for name, pin in python_pins(project, build_for).items()}
