"""A model file: a ZIP archive of NumPy arrays, and a JSON tree that says where each belongs. It holds no pickle."""

import json
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo, is_zipfile

import numpy as np

from gpubench._utils.errors import InputError
from gpubench._utils.files import atomically
from gpubench._utils.storable import STORABLE
from gpubench.io.files import blaming, require_file

FORMAT = 1
TREE = "model.json"
MOST_BYTES = 2**35  # unpacked
WHAT = "a gpubench model file"


def write_model(path: Path, record: Any) -> None:
    arrays: list[np.ndarray] = []
    tree = json.dumps({"gpubench_model_format": FORMAT, "model": _encoded(record, arrays)})
    with atomically(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(ZipInfo(TREE), tree, ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_model(path: Path) -> Any:
    require_file(path)
    with blaming(path, WHAT), ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise InputError(f"{path} unpacks to over {MOST_BYTES // 2**30} GiB, which no model file does.")
        tree = json.loads(archive.read(TREE))
        if tree["gpubench_model_format"] > FORMAT:
            raise InputError(f"{path} was written by a later gpubench. Upgrade to open it.")
        return _decoded(tree["model"], archive)


def is_model_file(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return TREE in archive.namelist()


def _encoded(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if STORABLE.get(name := type(value).__name__) is type(value):
        return {"record": name, "fields": {field: _encoded(own, arrays) for field, own in value._asdict().items()}}
    if isinstance(value, dict):
        return {"pairs": [[key, _encoded(own, arrays)] for key, own in value.items()]}
    if type(value) in (list, tuple):
        return [_encoded(own, arrays) for own in value]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(tree: Any, archive: ZipFile) -> Any:
    match tree:
        case {"array": number}:
            with archive.open(f"{number}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is tested at the end
            return array
        case {"record": name, "fields": fields}:
            return STORABLE[name](**{field: _decoded(own, archive) for field, own in fields.items()})
        case {"pairs": pairs}:
            return {key: _decoded(own, archive) for key, own in pairs}
        case [*items]:
            return tuple(_decoded(own, archive) for own in items)
    return tree
