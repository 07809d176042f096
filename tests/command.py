"""The `meterline` command as a process of its own."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx2

from tests.service import ADMIN_TOKEN, Project, bearer

METERLINE = str(Path(sys.executable).with_name("meterline"))


def environment(**settings):
    """Keywords are settings without their METERLINE_ prefix."""
    return os.environ | {f"METERLINE_{name.upper()}": str(v) for name, v in settings.items()}


def meterline(*arguments, **settings):
    return subprocess.run(
        [METERLINE, *map(str, arguments)],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=120,
    )


class Running:
    """A long-running command, from the line in which it says that it is ready."""

    def __init__(self, *arguments, **settings):
        self.process = subprocess.Popen(
            [METERLINE, *map(str, arguments)],
            env=environment(**{"admin_token": ADMIN_TOKEN} | settings),
            stdout=subprocess.PIPE,
            text=True,
        )
        ready = next((line for line in self.process.stdout if line.startswith("Meterline")), None)
        assert ready, f"meterline {arguments[0]} stopped before it was ready"
        if found := re.search(r"http://[\d.:]+\d", ready):
            self.url = found[0]
            self.http = httpx2.Client(base_url=self.url, headers=bearer(ADMIN_TOKEN), timeout=600)

    def project(self, project_id):
        return Project(self, project_id)

    def stop(self, stop_signal=signal.SIGTERM):
        self.process.send_signal(stop_signal)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
        self.process.stdout.close()


def serve(folder, **settings):
    return Running("serve", "--data", folder, "--port", 0, **settings)
