"""A locked recipe of one Debian package: the least that needs a mirror."""

import random
import shutil
from dataclasses import dataclass

import pytest

from support.debian import Archive, Deb, recipe
from support.project import Project

UNPACK_ONLY = "essential = false\nscripts = false"
RECIPE = recipe("hello", apt=UNPACK_ONLY)
HELLO = Deb("hello", files={"/hello": random.Random(1).randbytes(200_000)})


@dataclass
class Pinned:
    project: Project
    archive: Archive
    digest: str = ""

    def use(self, *urls, **settings):
        self.project.approve("debian", *urls, keyring=self.archive.signer.keyring, **settings)

    def empty_cache(self):
        shutil.rmtree(self.project.cache)

    def builds(self, *flags, **options):
        """Builds without touching the lock, and expects the first digest."""
        image = self.project.build(None, "--locked", *flags, **options)
        assert image.digest == self.digest
        return image

    def fails(self, status, *flags, **options):
        return self.project.refuse(None, status, "--locked", *flags, **options)


@pytest.fixture
def pinned(tmp_path, signer, project):
    """It has been built once, from a folder, and the cache is empty again."""
    pinned = Pinned(project, Archive(tmp_path / "archive", signer))
    pinned.archive.publish(HELLO, essential=False)
    pinned.use(pinned.archive.url)
    pinned.digest = project.build(RECIPE).digest
    pinned.empty_cache()
    return pinned
