"""The folder in which commands keep what they can do without."""

import os
import stat
import sys
from pathlib import Path


def cache_folder() -> Path | None:
    """Compiled code in it is executed when loaded, so nobody else may be able to write there."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mcbpso-jax"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except (OSError, RuntimeError):  # the latter where there is no home folder
        return None
    if sys.platform != "win32" and (
        status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    ):
        print(f"Not caching compiled code: {folder} is not private to you.", file=sys.stderr)
        return None
    return folder
