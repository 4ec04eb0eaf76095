"""Checksums of a run folder's files. A folder of format 1 may have none, and is then taken on trust."""

import hashlib
import json
from pathlib import Path
from typing import Any

OWN = "sha256"  # the key of a record's checksum of itself
FILES = "files_sha256"  # the key of its checksums of the files that are read back


def of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sealed(record: dict[str, Any]) -> dict[str, Any]:
    content = {key: value for key, value in record.items() if key != OWN} | {FILES: record.get(FILES, {})}
    return content | {OWN: hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()}


def is_intact(record: dict[str, Any]) -> bool:
    return (OWN not in record and FILES not in record) or record == sealed(record)


def has_changed(folder: Path, record: dict[str, Any], name: str) -> bool:
    """Whether the file `name` is not what the record says it was."""
    expected = record.get(FILES, {}).get(name)
    return expected is not None and not ((folder / name).is_file() and of_file(folder / name) == expected)
