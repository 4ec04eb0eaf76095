"""Opening files, and blaming the right one when that fails."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chardet
import pyarrow as pa

from gpubench._utils.errors import InputError
from gpubench.io import limits

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "latin-1")
ENCODING_SAMPLE_BYTES = 2**23


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files. Unpack it and name the one to read.")
        return archive.open(members[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".zip": _open_zip,
}


def uncompressed(path: Path) -> Path:
    """`herd.csv` for `herd.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def suffix_of(path: Path) -> str:
    return uncompressed(path).suffix.lower()


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. Check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Export or copy it again.")


def companion(path: Path, suffix: str) -> Path:
    """The file beside `path` that holds its samples or its variants."""
    stem = uncompressed(path).stem
    for ending in (suffix, suffix.upper(), f"{suffix}.zst", f"{suffix}.gz"):
        if (found := path.with_name(stem + ending)).is_file():
            return found
    raise InputError(f"{path} needs {stem}{suffix}, which is missing. Put it in the same folder.")


@contextmanager
def blaming(path: Path, form: str) -> Iterator[None]:
    """Turn a library's failure to read `path` into a message. Their errors share no class but Exception."""
    require_file(path)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in one encoding throughout. Save it as UTF-8.") from None
    except PermissionError:
        raise InputError(f"{path} may not be read by this user. Check its permissions.") from None
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{path} cannot be read as {form}: it is truncated, damaged or in another format ({cause}). "
            "Export or copy it again."
        ) from error


def open_bytes(path: Path) -> Any:
    return DECOMPRESSORS.get(path.suffix.lower(), lambda plain: plain.open("rb"))(path)


def encoding_of(path: Path) -> str:
    with open_bytes(path) as stream:
        sample = stream.read(ENCODING_SAMPLE_BYTES)
    return chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def lines_of(path: Path) -> Iterator[str]:
    """A text file's lines, one at a time."""
    with blaming(path, "text"), io.TextIOWrapper(open_bytes(path), encoding=encoding_of(path)) as stream:
        while line := stream.readline(limits.MAX_LINE_CHARACTERS):
            if len(line) == limits.MAX_LINE_CHARACTERS:
                raise InputError(f"{path} has a line past the limit of {len(line):,} characters. Use a PLINK file.")
            if "\0" in line:
                raise InputError(f"{path} holds NUL bytes, so it is not text. Check its suffix, or save it as UTF-8.")
            yield line.removeprefix("\ufeff")


def fields_of(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the space-separated fields of each line that is not blank."""
    return ((number, fields) for number, line in enumerate(lines_of(path), 1) if (fields := line.split()))
