"""What stands behind the server's own checks."""

import asyncio
import subprocess
import sys

from likelier.interfaces.app.pool import Pool

CONFINED = """
import socket, subprocess, sys
from pathlib import Path
from likelier.interfaces.app.confinement import Confinement

own, outside = map(Path, sys.argv[1:])
program = lambda: subprocess.run([sys.executable, "-c", ""])
with Confinement().within(own):
    for act in (Path("a").touch, outside.read_text, outside.unlink, program, socket.socket):
        try:
            act()
            print("allowed")
        except PermissionError:
            print("denied")
"""


def test_code_that_does_not_ask_is_still_kept_to_its_folder(tmp_path):
    (own := tmp_path / "job").mkdir()
    (outside := tmp_path / "job.csv").write_text("private")
    said = subprocess.check_output([sys.executable, "-c", CONFINED, own, outside], text=True)
    assert said.split() == ["allowed", *["denied"] * 4]


def test_a_job_ends_unanswered_if_no_worker_can_start(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    lines = []

    async def relay(line):
        lines.append(line)

    async def attempt():
        pool, never = Pool(), asyncio.Future()
        await asyncio.wait_for(pool.perform({}, lambda folder: None, relay, never), 60)
        await pool.close()

    asyncio.run(attempt())
    assert lines == []
