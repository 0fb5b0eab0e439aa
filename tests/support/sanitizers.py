"""With a sanitized imgbuild, any report fails its test, whatever exit status the test expects."""

import os
import re
import tempfile
from pathlib import Path

import pytest

from support.project import IMGBUILD

IS_SANITIZED = Path(IMGBUILD).exists() and bool(
    re.search(b"__[at]san_init", Path(IMGBUILD).read_bytes())
)
EXIT_STATUS = 97  # none of imgbuild's own, for a process that cannot reach the reports' folder
KNOWN_LEAKS = "leak:libpcre2-8.so\n"  # libgit2 does not free the data of some matches


@pytest.fixture(scope="session", autouse=IS_SANITIZED)
def sanitizer_reports():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        os.chmod(folder, 0o1777)  # some tests run as another user
        options = f"log_path={folder}/report:exitcode={EXIT_STATUS}:print_stacktrace=1"
        # Otherwise ASan's malloc reads the clock, and under faketime that calls malloc.
        patch.setenv("ASAN_OPTIONS", f"{options}:allocator_release_to_os_interval_ms=-1")
        patch.setenv("UBSAN_OPTIONS", options)
        # A sandbox's first process is a clone, which would report its parent's threads as leaked.
        threads = f"log_path={folder}/report:exitcode={EXIT_STATUS}:report_thread_leaks=0"
        patch.setenv("TSAN_OPTIONS", threads)
        leaks = Path(folder, "known-leaks")
        leaks.write_text(KNOWN_LEAKS)
        patch.setenv("LSAN_OPTIONS", f"suppressions={leaks}:print_suppressions=0")
        yield Path(folder)


@pytest.fixture(autouse=IS_SANITIZED)
def no_sanitizer_report(sanitizer_reports):
    yield
    reports = ""
    for path in sanitizer_reports.glob("report.*"):
        reports += path.read_text(errors="replace")
        path.unlink()
    if reports:
        pytest.fail(reports, pytrace=False)
