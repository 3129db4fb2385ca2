"""A real git repository, for tests of revisions."""

import subprocess
from pathlib import Path


class Repository:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-b", "main")

    def git(self, *words):
        who = ["-c", "user.name=randviz", "-c", "user.email=randviz@example.invalid"]
        command = ["git", *who, "-C", self.folder, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def commit(self, subject, files=None):
        """Gives the commit's short id."""
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")[:7]

    def everything(self):
        """Every file, git's own included."""
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
