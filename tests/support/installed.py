"""What each installer leaves in an image, generated."""

import io
import json
import sqlite3
import struct
import zipfile
import zlib
from contextlib import closing

from support.debian import File
from support.layouts import write_layout

ALPINE = {"/etc/os-release": "ID=alpine\nVERSION_ID=3.20.0\n"}
ROCKY = {"/etc/os-release": 'ID="rocky"\nVERSION_ID="9.4"\n'}
APK_DATABASE = "/lib/apk/db/installed"
RPM_DATABASE = "/var/lib/rpm/rpmdb.sqlite"
SITE = "/usr/local/lib/python3.12/site-packages"
ON_BASE = '[base]\nmirror = "images"\nimage = "base:1"\n'
LOAD_ADDRESS = 0x400000


def publish_base(project, files):
    """Makes `files` the image that ON_BASE names, and returns its layout."""
    write_layout(project.path / "images/base", [files])
    project.approve("images", str(project.path / "images"))
    (project.path / "recipe.lock").unlink(missing_ok=True)
    return project.path / "images/base"


def apk(name, version, origin=None, files=()):
    """One paragraph of APK_DATABASE."""
    owned = "".join("F:{}\nR:{}\n".format(*path[1:].rsplit("/", 1)) for path in files)
    return f"P:{name}\nV:{version}\nA:x86_64\nL:ISC\no:{origin or name}\n{owned}\n"


def dist_info(name, version, site=SITE):
    text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    return {f"{site}/{name}-{version}.dist-info/METADATA": text}


def rpm_header(name, version, release, epoch=0, source=None, vendor="Rocky", files=()):
    int32, string, strings = 4, 6, 8
    tags = {1000: name, 1001: version, 1002: release, 1003: [epoch], 1011: vendor, 1014: "MIT"}
    tags |= {1022: "x86_64", 1044: f"{source or name}-{version}-{release}.src.rpm"}
    if files:
        folders, names = zip(*(path.rsplit("/", 1) for path in files), strict=True)
        tags |= {1116: [*range(len(files))], 1117: names, 1118: [f"{f}/" for f in folders]}
    index = data = b""
    for tag, value in tags.items():
        kind, values = (string, [value]) if isinstance(value, str) else (strings, value)
        if isinstance(values[0], int):
            kind, content = int32, struct.pack(f">{len(values)}I", *values)
            data += bytes(-len(data) % 4)
        else:
            content = b"".join(text.encode() + b"\0" for text in values)
        index += struct.pack(">4I", tag, kind, len(data), len(values))
        data += content
    return struct.pack(">II", len(tags), len(data)) + index + data


def rpm_database(*headers, schema="TABLE Packages (hnum INTEGER PRIMARY KEY, blob BLOB)"):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE {schema}")
        for header in headers:
            database.execute("INSERT INTO Packages (blob) VALUES (?)", [header])
        database.commit()
        return database.serialize()


def elf(sections, order="<", bits=64, stripped=False):
    """One writable segment holds it all. The first section lies at LOAD_ADDRESS + 128."""
    word = "Q" if bits == 64 else "I"
    names = b"\0" + b"".join(name.encode() + b"\0" for name in [*sections, ".shstrtab"])
    section = struct.Struct(f"{order}II4{word}II2{word}")
    body, table = b"", bytes(section.size)
    for name, content in {**sections, ".shstrtab": names}.items():
        at = names.index(b"\0" + name.encode()) + 1
        table += section.pack(at, 1, 0, 0, 128 + len(body), len(content), 0, 0, 1, 0)
        body += content
    size, count = 128 + len(body), 0 if stripped else len(sections) + 2
    place = 0, LOAD_ADDRESS, LOAD_ADDRESS, size, size
    segment = (
        struct.pack(f"{order}II6Q", 1, 6, *place, 1)
        if bits == 64
        else struct.pack(f"{order}8I", 1, *place, 6, 1)
    )
    ident = b"\x7fELF" + bytes([bits // 32, 1 + (order == ">"), 1])
    sizes = 64, len(segment), 1, section.size, count, max(count - 1, 0)
    header = struct.pack(f"{order}16sHHI3{word}I6H", ident, 2, 62, 1, 0, 64, size, 0, *sizes)
    return File(header.ljust(64, b"\0") + segment.ljust(64, b"\0") + body + table, 0o755)


def go_program(*lines, toolchain="go1.22.1", inline=True, order="<", bits=64, **form):
    """A line is such as "dep example.com/a v1.0.0". Before Go 1.18, strings were not inline."""
    modules = bytes(16) + "".join(f"{line}\n" for line in lines).replace(" ", "\t").encode()
    texts = toolchain.encode(), modules + bytes(16)
    info = b"\xff Go buildinf:" + bytes([bits // 8, 2 if inline else order == ">"])
    if inline:
        info += bytes(16) + b"".join(bytes([len(t) & 127 | 128, len(t) >> 7]) + t for t in texts)
    else:
        pair, at = struct.Struct(order + ("QQ" if bits == 64 else "II")), LOAD_ADDRESS + 128
        for numbers in (
            (at + 32, at + 48),
            (at + 64, len(texts[0])),
            (at + 64 + len(texts[0]), len(texts[1])),
        ):
            info += pair.pack(*numbers).ljust(16, b"\0")
        info += b"".join(texts)
    return elf({".go.buildinfo": info, ".text": b"code"}, order, bits, **form)


def rust_program(*crates):
    return elf({".dep-v0": zlib.compress(json.dumps({"packages": crates}).encode())})


def jar(*coordinates, members=None):
    """Each of `coordinates` is "GROUP:ARTIFACT:VERSION"."""
    files = {"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\n", "A.class": "", **(members or {})}
    for group, artifact, version in (text.split(":") for text in coordinates):
        files[f"META-INF/maven/{group}/{artifact}/pom.properties"] = (
            f"#Generated\r\ngroupId={group}\r\nartifactId={artifact}\r\nversion={version}\r\n"
        )
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def purls(image):
    """Of the packages in its SBOM, without qualifiers and without any base image's own."""
    found = {component["purl"].partition("?")[0] for component in image.components}
    return {purl for purl in found if not purl.startswith("pkg:oci/")}


def gaps(image):
    properties = image.sbom("cdx")["metadata"]["component"].get("properties", [])
    return [item["value"] for item in properties if item["name"] == "imgbuild:gap"]
