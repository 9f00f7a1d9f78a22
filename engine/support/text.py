"""Bytes to text, in one place."""

import codecs
import hashlib
from collections.abc import Callable

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


def mark_of(data: bytes) -> tuple[bytes, str]:
    """The byte order mark, if any, and the encoding of what follows it."""
    return next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))


def encoding_of(data: bytes) -> str | None:
    """None for binary data. What is not Unicode is read as Latin-1, which gives every byte back."""
    mark, encoding = mark_of(data)
    marked = ("utf-8-sig" if encoding == "utf-8" else encoding[:6]) if mark else None
    if marked is None and b"\0" in data[:8000]:
        return None
    try:
        data.decode(marked or "utf-8")
    except UnicodeDecodeError:
        return None if marked and marked != "utf-8-sig" else "latin-1"
    return marked or "utf-8"


def decode(data: bytes) -> str | None:
    encoding = encoding_of(data)
    return data.decode(encoding) if encoding else None


def split_lines(text: str) -> list[str]:
    """Lines as editors number them: `str.splitlines` would also break at a form feed."""
    lines = text.replace("\r\n", "\n").split("\n")
    return lines if lines[-1] else lines[:-1]


def storable(text: str) -> str:
    """JSON cannot hold the lone surrogates that models and file names produce."""
    return text.encode("utf-8", "backslashreplace").decode()


def one_line(text: str, most: int = 4000) -> str:
    text = " ".join(storable(text).replace("\0", " ").split())
    return text if len(text) <= most else text[: most - 1] + "…"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def plain(data: bytes) -> str:
    """With \\n for every line end. Raises ValueError for binary data."""
    if (text := decode(data)) is None:
        raise ValueError("it is not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def rewritten(data: bytes | None, change: Callable[[str], str]) -> bytes:
    """A file after a change to its plain text, in its own encoding and line ends where they can hold it."""
    data = data or b""
    text, original = plain(data), decode(data) or ""
    if (new := change(text)) == text:
        return data
    new = new.replace("\n", "\r\n") if 2 * original.count("\r\n") > original.count("\n") else new
    try:
        return new.encode(encoding_of(data) or "utf-8")
    except UnicodeEncodeError:
        return new.encode()
