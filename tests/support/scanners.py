"""grype and trivy, each with a database of one advisory for a source package of Debian 12."""

import json
import os
import sqlite3
import struct
from contextlib import closing

from support.machine import sh, tool, without_network

ADVISORY = "CVE-2099-0001"
PAGE_SIZE = 4096


def offline(folder, name, *words, **settings):
    env = {**os.environ, "HOME": str(folder), "XDG_CACHE_HOME": str(folder), **settings}
    return sh(*without_network(tool(name), *words), env=env).stdout


class Grype:
    def __init__(self, folder, source, fixed):
        self.folder = folder
        with closing(sqlite3.connect(folder / "seed.db")) as seed, seed:
            seed.execute(
                "CREATE TABLE db_metadata (build_timestamp datetime NOT NULL,"
                " model integer NOT NULL, revision integer NOT NULL, addition integer NOT NULL)"
            )
            seed.execute("INSERT INTO db_metadata VALUES ('2024-01-01 00:00:00+00:00', 6, 1, 0)")
        self.run("db", "import", folder / "seed.db")  # which creates the other tables
        affected = {"version": {"type": "dpkg", "constraint": f"< {fixed}"}}
        rows = [
            ("providers", {"id": "debian"}),
            ("blobs", {"id": 1, "value": json.dumps({"id": ADVISORY})}),
            ("blobs", {"id": 2, "value": json.dumps({"ranges": [affected]})}),
            (
                "vulnerability_handles",
                {
                    "id": 1,
                    "name": ADVISORY,
                    "status": "active",
                    "provider_id": "debian",
                    "blob_id": 1,
                },
            ),
            (
                "operating_systems",
                {
                    "id": 1,
                    "name": "debian",
                    "release_id": "debian",
                    "major_version": "12",
                    "minor_version": "",
                    "channel": "",
                },
            ),
            ("packages", {"id": 1, "ecosystem": "deb", "name": source}),
            (
                "affected_package_handles",
                {"vulnerability_id": 1, "operating_system_id": 1, "package_id": 1, "blob_id": 2},
            ),
        ]
        (path,) = folder.glob("grype/db/*/vulnerability.db")
        with closing(sqlite3.connect(path)) as database, database:
            for table, row in rows:
                columns, places = ", ".join(row), ", ".join("?" * len(row))
                database.execute(
                    f"INSERT INTO {table} ({columns}) VALUES ({places})", [*row.values()]
                )

    def run(self, *words):
        checks = [
            "CHECK_FOR_APP_UPDATE",
            "DB_AUTO_UPDATE",
            "DB_VALIDATE_AGE",
            "DB_VALIDATE_BY_HASH_ON_START",
        ]
        return offline(
            self.folder, "grype", *words, **{f"GRYPE_{name}": "false" for name in checks}
        )

    def affected(self, sbom):
        matches = json.loads(self.run(f"sbom:{sbom}", "-o", "json"))["matches"]
        return [m["artifact"]["name"] for m in matches if m["vulnerability"]["id"] == ADVISORY]


def fnv64a(content):
    value = 0xCBF29CE484222325
    for byte in content:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def make_bolt(buckets):
    """A bbolt file of nested dicts, whose other values are text. Each bucket is one leaf page."""
    meta, leaf, freelist = 0x04, 0x02, 0x10
    pages = [None, None, (freelist, 0, b"")]

    def add(bucket):
        elements, contents = b"", b""
        for left, (key, value) in zip(
            range(len(bucket), 0, -1), sorted(bucket.items()), strict=True
        ):
            nested = isinstance(value, dict)
            value = struct.pack("<QQ", add(value), 0) if nested else value.encode()
            elements += struct.pack(
                "<IIII", nested, 16 * left + len(contents), len(key), len(value)
            )
            contents += key.encode() + value
        pages.append((leaf, len(bucket), elements + contents))
        return len(pages) - 1

    root = add(buckets)
    header = struct.pack("<IIIIQQQQQ", 0xED0CDAED, 2, PAGE_SIZE, 0, root, 0, 2, len(pages), 1)
    pages[0] = pages[1] = (meta, 0, header + struct.pack("<Q", fnv64a(header)))
    return b"".join(
        (struct.pack("<QHHI", number, flags, count, 0) + body).ljust(PAGE_SIZE, b"\0")
        for number, (flags, count, body) in enumerate(pages)
    )


class Trivy:
    def __init__(self, folder, source, fixed):
        self.folder = folder
        buckets = {
            "debian 12": {source: {ADVISORY: json.dumps({"FixedVersion": fixed})}},
            "vulnerability": {ADVISORY: json.dumps({"Severity": "HIGH"})},
        }
        (folder / "trivy/db").mkdir(parents=True)
        (folder / "trivy/db/trivy.db").write_bytes(make_bolt(buckets))
        (folder / "trivy/db/metadata.json").write_text('{"Version": 2}')

    def affected(self, sbom):
        flags = "--skip-db-update", "--skip-version-check", "--disable-telemetry", "--offline-scan"
        report = json.loads(offline(self.folder, "trivy", "sbom", *flags, "--format", "json", sbom))
        found = (v for result in report["Results"] for v in result.get("Vulnerabilities", []))
        return [v["PkgName"] for v in found if v["VulnerabilityID"] == ADVISORY]
