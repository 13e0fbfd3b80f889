"""`make chaos ARGS=--short`, on the product and on the broken build side by side."""

import subprocess
import sys
from pathlib import Path

import pytest


def start(folder, *arguments):
    command = [sys.executable, "-m", "chaos", "--short", "--folder", folder, *arguments]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], **output)


@pytest.mark.timeout(900)
def test_the_product_passes_and_a_build_that_commits_offsets_first_fails(tmp_path):
    # How quickly a loaded machine recovers is for the long run to measure.
    patient = ("--limit", "180")
    with start(tmp_path, *patient) as sound, start(tmp_path, *patient, "--build", "offsets-first") as broken:
        try:
            passed, failed = sound.communicate()[0], broken.communicate()[0]
        finally:
            sound.kill()
            broken.kill()
    assert (sound.returncode, passed.splitlines()[-1]) == (0, "Passed: 8 faults, 0 violations"), passed
    assert broken.returncode == 1, failed
    assert "the gateway and the ledger differ" in failed

    with start(tmp_path, *patient) as resumed:
        assert "round-1 has passed before" in resumed.communicate()[0]
    assert resumed.returncode == 0
