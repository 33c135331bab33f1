"""A long loop tells the job's log, and the run's progress bar shows the log's last line."""

import logging
import os
import pty
import subprocess
import termios
from contextlib import suppress

from hilbertian import progress

# Reading takes three seconds, in a loop that tells of each step.
SLOW = """
import sys, time
if "hilbertian.workflow.worker" in sys.orig_argv:
    from hilbertian import progress
    from hilbertian.readers import formats
    progress._EVERY_SECONDS, read = 0, formats.read_dataset
    def slowly(*given, **named):
        for seconds in progress.counted([0, 3], "documents"):
            time.sleep(seconds)
        return read(*given, **named)
    formats.read_dataset = slowly
"""


def test_only_a_long_loop_says_how_far_it_has_come(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "hilbertian")
    assert list(progress.counted(range(1000), "rows")) == list(range(1000))
    assert not caplog.messages

    monkeypatch.setattr(progress, "_EVERY_SECONDS", 0)
    list(progress.counted("ab", "folds"))
    list(progress.counted((c for c in "a"), "documents"))
    assert caplog.messages == ["1 of 2 folds", "1 documents"]


def test_the_bar_shows_how_far_a_job_has_come(finished):
    (finished.folder / "sitecustomize.py").write_text(SLOW)
    paths = [str(finished.folder), *filter(None, [finished.env.get("PYTHONPATH")])]
    env = finished.env | {"PYTHONPATH": os.pathsep.join(paths)}
    finished.write_toy("toy.npz", seed=1)
    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(its_end, (24, 120))
    screen = b""
    with subprocess.Popen(finished.command("run", finished.config), env=env, stderr=its_end) as run:
        os.close(its_end)
        with suppress(OSError):  # the run has closed the terminal
            while b"documents" not in screen:
                screen += os.read(terminal, 1000)
        run.kill()
    os.close(terminal)
    assert "features: toy (1 of 2 documents)" in screen.decode()
