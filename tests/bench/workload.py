"""What every workload of the benchmark has."""

import shutil

from support.debian import Archive
from support.image import Image
from support.machine import ROOT, sh
from support.project import Project
from support.server import Server

FILE = '[[file]]\npath = "/etc/motd"\ntext = "%s"'


class Workload:
    """It prepares once, then gives one sample of each of its cases in every round."""

    def __init__(self, folder, signer, timings, cleanup):
        self.folder, self.signer, self.timings, self.cleanup = folder, signer, timings, cleanup
        self.real = Project(folder / "real", cache=ROOT / "build" / "real-cache", adopt=True)
        self.project = Project(folder)
        self.project.run("keygen", "build")
        self.prepare()

    def serve(self, *debs, name="archive", **options):
        archive = Archive(self.folder / name, self.signer, for_apt=True)
        archive.publish(*debs, **options)
        self.url = Server(archive.path).url
        self.project.approve("debian", self.url, keyring=self.signer.keyring)

    def lock(self, name, text):
        self.project.write(f"{name}.toml", text)
        self.project.run("lock", f"{name}.toml")

    def restore_cache(self, saved=None):
        shutil.rmtree(self.project.cache, ignore_errors=True)
        if saved:
            sh("cp", "-al", saved, self.project.cache)

    def save_cache(self):
        saved = self.folder / "saved-cache"
        shutil.rmtree(saved, ignore_errors=True)
        sh("cp", "-al", self.project.cache, saved)
        return saved

    def build(self, case, name):
        """Always the whole job: the image, both SBOMs and signed provenance."""
        self.timings.build(
            case, self.project, f"{name}.toml", "-o", f"out/{name}", "--key", "build.key"
        )

    def image(self, name):
        return Image(self.project.path / "out" / name)

    def rows(self):
        return []

    def notes(self):
        return []
