"""Helpers that several test files share."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import h5py

COMMAND = str(Path(sys.executable).with_name("tightframe"))
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "TIGHTFRAME_CACHE_DIR"}


@dataclass
class Tool:
    folder: Path

    def __call__(self, *arguments, status=0, stdin=b"", env=None):
        """Run the command and check its exit status. `stdout` stays bytes; `stderr` is text."""
        command = [COMMAND, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, input=stdin, capture_output=True, timeout=300, env=ENVIRONMENT | (env or {})
        )
        done.stderr = done.stderr.decode()
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        assert "FutureWarning" not in done.stderr, done.stderr
        return done

    def refuses(self, *arguments, **options):
        """The message with which the command refuses its input."""
        return self(*arguments, status=2, **options).stderr

    def write(self, name, /, **datasets):
        with h5py.File(self.folder / name, "w") as file:
            for key, array in datasets.items():
                file[key] = array
        return name

    def read(self, name, dataset="estimate"):
        with h5py.File(self.folder / name) as file:
            return file[dataset][...]
