"""Real Debian packages on top of a real Debian base."""

from support.machine import needs_root

APT = '[apt]\nsuite = "bookworm"\nupdates = false\npackages = ["{}"]\n'
ON_TOP = """
[image]
name = "app"
[base]
mirror = "images"
image = "debian:12"
[[check]]
name = "both work, and dpkg is content"
command = "jq -n 1 && test -s /etc/ssl/certs/ca-certificates.crt && test -z \\"$(dpkg --audit)\\""
"""


@needs_root
def test_apt_adds_only_what_the_base_lacks(real_project, registry):
    project = real_project
    project.write("base.toml", '[image]\nname = "debian"\n' + APT.format("ca-certificates"))
    project.run("base.toml", "-o", "base")
    project.run("push", "base", f"{registry.host}/debian:12")
    for mirror in project.json("mirrors")["mirrors"]:
        if mirror["name"].startswith("debian"):
            kept = ("keyring", "hosts", "ca_file", "check_valid_until")
            project.approve(
                mirror["name"], *mirror["urls"], **{k: mirror[k] for k in kept if k in mirror}
            )
    project.approve("images", registry.url)
    project.env["IMGBUILD_MIRRORS"] = str(project.mirrors_file)

    project.build(ON_TOP + APT.format("jq"))
    added = {"jq", "libjq1", "libonig5"}
    assert {name for name in project.pins() if not name.startswith("debian")} == added
    changes = project.json("diff", "base", "out")
    assert {entry["name"] for entry in changes["added"]} == added | {"debian"}
    assert changes["removed"] == changes["changed"] == []
