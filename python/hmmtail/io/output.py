"""Output files that appear whole or not at all."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str], mode: str = "w") -> Iterator[IO[Any]]:
    """Writes beside `path`, and moves the file into place only if the block ends without an exception.

    Text is UTF-8 with Unix line ends. A device or a pipe cannot be replaced, and is written directly.
    """
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    existing = os.stat(path) if os.path.exists(path) else None
    if existing and not stat.S_ISREG(existing.st_mode):
        with open(path, mode, **text) as file:
            yield file
        return

    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name[:200]}.{secrets.token_hex(6)}.part")
    try:
        with open(temporary, mode.replace("w", "x"), **text) as file:
            if existing:
                os.chmod(temporary, stat.S_IMODE(existing.st_mode))
            yield file
        os.replace(temporary, target)
    except OSError as error:
        if error.filename in (None, str(temporary)) and not isinstance(error, BrokenPipeError):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path, "wb") as file:
        file.write(content)


def json_text(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def write_json(path: str | os.PathLike[str], value: object) -> None:
    write_bytes(path, json_text(value).encode())
