"""Generated SBOMs and advisories."""

import json
from urllib.parse import quote, unquote

CRITICAL = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"


def package(kind, name, version, *, source=None, release="12", **facts):
    """`source` is Debian's "NAME" or "NAME@VERSION". Further facts: license, sha256, size."""
    purl = f"pkg:{kind}/{'debian/' * (kind == 'deb')}{quote(name)}@{quote(version, safe=':')}"
    if kind == "deb":
        purl += f"?arch=amd64&distro=debian-{release}"
        purl += f"&upstream={quote(source)}" if source else ""
    return {"name": name, "version": version, "purl": purl, **facts}


def named(purl):
    """A package of which only the purl is known."""
    name, _, version = purl.partition("?")[0].partition("#")[0].rpartition("/")[2].partition("@")
    return {"name": name, "version": unquote(version), "purl": purl}


def cyclonedx(*packages, version="1.6"):
    components = []
    for item in packages:
        component = {"type": "library", **{k: item[k] for k in ("name", "version", "purl")}}
        if "license" in item:
            component["licenses"] = [{"expression": item["license"]}]
        if "sha256" in item:
            component["hashes"] = [{"alg": "SHA-256", "content": item["sha256"]}]
        if "size" in item:
            component["properties"] = [{"name": "imgbuild:size", "value": str(item["size"])}]
        components.append(component)
    return {"bomFormat": "CycloneDX", "specVersion": version, "components": components}


def spdx(*packages, version="2.3"):
    return {
        "spdxVersion": f"SPDX-{version}",
        "packages": [
            {
                "SPDXID": f"SPDXRef-{number}",
                "name": item["name"],
                "versionInfo": item["version"],
                "licenseDeclared": item.get("license", "NOASSERTION"),
                "checksums": [{"algorithm": "SHA256", "checksumValue": item["sha256"]}]
                if "sha256" in item
                else [],
                "externalRefs": [{"referenceType": "purl", "referenceLocator": item["purl"]}],
            }
            for number, item in enumerate(packages)
        ],
    }


def advisory(name, ecosystem, subject, *events, kind="ECOSYSTEM", entry=None, **fields):
    """An OSV record. Events read "introduced 1.0"; with none, every version is affected."""
    steps = [dict([event.split()]) for event in events or ["introduced 0"]]
    affected = {
        "package": {"ecosystem": ecosystem, "name": subject},
        "ranges": [{"type": kind, "events": steps}],
        **(entry or {}),
    }
    return {"id": name, "modified": "2024-05-01T00:00:00Z", "affected": [affected], **fields}


def rated(vector):
    version = vector[5] if vector.startswith("CVSS:") else "2"
    return [{"type": f"CVSS_V{version}", "score": vector}]


def save(project, name, document):
    """Writes JSON, and returns its name for the command line."""
    project.write(name, json.dumps(document).encode())
    return name


def deb_pin(name, version, **keys):
    place = {} if "url" in keys else {"mirror": "debian", "path": f"pool/{name}.deb"}
    return {"ecosystem": "deb", "name": name, "version": version, **place, **keys}


def write_lock(project, *pins, platforms=("linux/amd64",)):
    """A lock to read, not to build. Returns its name."""
    common = {"platforms": platforms, "sha256": "1" * 64, "size": 1}
    lines = ["format = 2", "epoch = 315619200", f"platforms = {json.dumps(platforms)}"]
    for pin in pins:
        lines += ["[[package]]", *(f"{k} = {json.dumps(v)}" for k, v in (pin | common).items())]
    project.write("made.lock", "\n".join(lines))
    return "made.lock"


def database(project, *records, name="db"):
    for record in records:
        save(project, f"{name}/{record['id']}.json", record)
    return name


def scan(project, packages, *flags, db="db", **options):
    """Scans a list of packages, and returns the JSON."""
    sbom = save(project, "sbom.json", cyclonedx(*packages))
    return project.json("scan", sbom, "--db", db, *flags, **options)


def ids(report, key="findings"):
    return [finding["id"] for finding in report[key]]


def diff(project, old, new, *flags):
    """Compares two lists of packages, and returns the JSON."""
    names = save(project, "a.json", cyclonedx(*old)), save(project, "b.json", cyclonedx(*new))
    return project.json("diff", *names, *flags)


def package_changes(report):
    return report["added"] + report["removed"] + report["changed"]
