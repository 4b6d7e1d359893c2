"""The files of the disk cache.

Each holds its own checksum and appears in one rename. So no lock is needed, which many cluster file systems
would keep local to a node. `one_at_a_time` merely saves work.
"""

import contextlib
import fcntl
import hashlib
import os
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from rsh.compiled import activity

_LONGEST_WAIT = 20.0
"""Seconds. A process that holds a lock for longer may have been suspended."""
_LEAST_BYTES = 2**16
"""Each file counts as at least so large, which limits their number too."""


def read_intact(file: Path) -> bytes | None:
    """What was written to the file, or None if it is missing, unreadable or damaged."""
    try:
        checksum, _, content = file.read_bytes().partition(b"\n")
    except OSError:
        return None
    return content if checksum == _checksum(content) else None


def write(file: Path, content: bytes, mode: int = 0o666) -> None:
    draft = file.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        draft.touch(mode)
        draft.write_bytes(_checksum(content) + b"\n" + content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def prune(folder: Path, most_bytes: int) -> None:
    """Delete the oldest of the cache's files beyond `most_bytes` in all."""
    files = {file: file.stat() for file in folder.iterdir() if file.suffix in (".nbc", ".partial")}
    total = 0
    for file in sorted(files, key=lambda file: files[file].st_mtime_ns, reverse=True):
        total += max(files[file].st_size, _LEAST_BYTES)
        if total > most_bytes:
            _delete(file)


@contextlib.contextmanager
def one_at_a_time(entry: Path) -> Iterator[None]:
    """Let the first process on this machine that wants an entry make it, while the others wait for a while.

    Those then go on all at once, so nobody waits twice. The lock lies apart from the cache, which may be on a
    shared file system, and ends with the process that holds it. Another user's file in its place is ignored.
    """
    name = hashlib.sha256(repr((os.uname().nodename, os.getuid(), entry)).encode()).hexdigest()[:20]
    with contextlib.ExitStack() as cleanup:
        with contextlib.suppress(OSError):
            file = Path(tempfile.gettempdir(), f"rsh-compiling-{name}")
            descriptor = os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            cleanup.callback(os.close, descriptor)
            if os.fstat(descriptor).st_uid == os.geteuid():
                cleanup.callback(_delete, file)
                if not _lock(descriptor):
                    _wait_for_lock(descriptor)
                    cleanup.close()
        yield


def _wait_for_lock(descriptor: int) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT
    with activity.compiling():
        while not _lock(descriptor) and time.monotonic() < deadline:
            time.sleep(0.02)


def _lock(descriptor: int) -> bool:
    """Unlike a lock of `flock`, this one is not inherited by a child, which could outlive its parent."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _delete(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.unlink()


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
