"""Another version of relook, to run the histories against."""

import io
import subprocess
import tarfile
from pathlib import Path

from harness import CHECKOUT

PACKAGES = ["events", "projections", "engine", "interfaces"]


def unpack(source, folder):
    """Makes `relook` importable from the folder. The source is a checkout, or a commit of this one."""
    package = folder / "relook"
    package.mkdir()
    (package / "__init__.py").touch()
    if Path(source, "engine").is_dir():
        for name in PACKAGES:
            (package / name).symlink_to(Path(source, name).resolve())
        return
    archive = subprocess.run(["git", "archive", source, *PACKAGES], cwd=CHECKOUT, stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(package, filter="data")
