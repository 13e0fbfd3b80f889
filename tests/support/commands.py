"""The grayline command as a user runs it, with a data home of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path


class User:
    def __init__(self, home):
        self.home = home
        self.env = {**os.environ, "XDG_DATA_HOME": str(home)}

    def run(self, *arguments):
        command = [sys.executable, "-m", "grayline", *map(str, arguments)]
        return subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def listed(self, subject, *arguments):
        result = self.run(subject, "list", "--json", *arguments)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)[subject]

    @contextmanager
    def started(self, *arguments):
        log = self.home / f"output-{time.monotonic_ns()}"
        with log.open("w") as output:
            # A shell's background job ignores SIGINT, and so would all that it starts.
            command = ["env", "--default-signal=INT", sys.executable, "-m", "grayline", *map(str, arguments)]
            process = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            yield Running(process, log)
        finally:
            # The kernel then ends its children.
            process.kill()
            process.wait()


class Running:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    @property
    def output(self):
        return self._log.read_text()

    def wait_until(self, condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert self.process.poll() is None or condition(), self.output
            assert time.monotonic() < deadline, self.output
            time.sleep(0.2)
        return result

    def says(self, text):
        self.wait_until(lambda: text in self.output)

    def children(self):
        """Their command lines, by process id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if int((folder / "stat").read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    found[int(folder.name)] = (folder / "cmdline").read_text().split("\0")
        return found

    def services(self):
        return {words[words.index("run") + 1] for words in self.children().values() if "run" in words}

    def ends(self, *, by_ctrl_c=False):
        """The exit status, once it has ended and left none of its children behind."""
        children = self.children()
        assert children
        if by_ctrl_c:
            self.process.send_signal(signal.SIGINT)
        status = self.process.wait(300)
        assert not [pid for pid in children if Path("/proc", str(pid)).exists()]
        return status
