"""The run folder: which files are gpubench's, who may write them, and its record."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gpubench._utils.errors import InputError
from gpubench._utils.files import atomically, draft_of, write_text
from gpubench.store import checksums

FORMAT = 2
"""Format 1 has other units, and records no `methods`. `migrations` reads the rest of it."""
LOCK, RECORD, STUDY = ".lock", "run.json", "study.toml"
SUBFOLDERS = ("units", "data", "figures", "models")
OUR_FILE = re.compile(
    r"run\.json|study\.toml|report\.html"
    r"|(results|summary|importance|comparisons|breakdown|remedies|groups|rank_sums|variance_shares|timings|audit|audit-noise)\.csv"
    r"|(results|predictions|importance|tuning|splits|data/pools)\.parquet"
    r"|data/[0-9a-f]{16}\.dataset|models/[0-9a-f]{32}\.model"
    r"|units/(done|failed)-([0-9a-f]{32}){1,2}\.(arrow|parquet)"
    r"|figures/(models|curves|calibration|importance(-noise)?|noise|remedies|"
    r"rank-sums|variance-shares|box-plots|best-model|time-by-(model|rate)|speed-ups)"
    r"(-\d)?\.(svg|png)"
)
RECORD_KEYS = (
    *("complete", "study", "last_turns", "inputs", "hairpin_features", "notes", "engines", "skipped"),
    *("versions", "hardware", "qc"),
)


class DamagedRecordError(InputError):
    pass


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def record(self) -> dict[str, Any] | None:
        """What `run.json` holds, or None where the folder is absent or empty."""
        if not self.path.exists():
            return None
        if self.path.is_dir() and set(self.path.iterdir()) <= {self.path / LOCK, *self._drafts()}:
            return None
        try:
            record = json.loads((self.path / RECORD).read_text("utf-8"))
            if record["gpubench_format"] > FORMAT:
                raise InputError(f"{self.path} was written by a later gpubench. Upgrade to open it.")
            if set(record) >= set(RECORD_KEYS) and checksums.is_intact(record):
                return record
        except InputError:
            raise
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            pass
        if self.own_files("units") or ((self.path / LOCK).exists() and (self.path / STUDY).exists()):
            raise DamagedRecordError(self._damaged(RECORD))
        raise InputError(f"{self.path} exists and is not a run folder. Name a run folder, or a new one.")

    def write_record(self, record: dict[str, Any]) -> None:
        sealed = checksums.sealed({"gpubench_format": FORMAT, **record})
        write_text(self.path / RECORD, json.dumps(sealed, indent=2) + "\n")

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Gives the path of a file to read. One with no checksum shows its damage only by failing to be read."""
        if checksums.has_changed(self.path, self.record() or {}, name):
            raise InputError(self._damaged(name))
        try:
            yield self.path / name
        except (OSError, ValueError, InputError):
            raise InputError(self._damaged(name)) from None

    @property
    def is_format_1(self) -> bool:
        """Its units show it, even if its record is lost."""
        with suppress(DamagedRecordError):
            return (self.record() or {}).get("gpubench_format") == 1
        return self._has_old_units()

    def how_to_run_again(self, is_format_1: bool) -> str:
        return f"gpubench run {self.path / STUDY} --out {self.path}{'-2' * is_format_1}"

    def _has_old_units(self) -> bool:
        return any(path.suffix == ".parquet" for path in self.own_files("units"))

    def _damaged(self, name: str) -> str:
        old = self._has_old_units()
        how = "in a new folder" if old else "which restores it and redoes no finished cell"
        return f"{self.path / name} is damaged or lost. Run the study again, {how}: {self.how_to_run_again(old)}"

    @contextmanager
    def replacing(self, record: dict[str, Any]) -> Iterator[Callable[[str], Path]]:
        """Gives `draft(name)`, a place to write that file. When all are whole, they and `record` take over together.

        Until then the folder keeps its last tables, so a rerun that fails leaves it usable.
        """
        drafts: dict[str, Path] = {}
        with ExitStack() as together:

            def draft(name: str) -> Path:
                drafts[name] = together.enter_context(atomically(self.path / name))
                return drafts[name]

            yield draft
            read_back = {name: path for name, path in drafts.items() if name.endswith(".parquet")}
            sums = {name: checksums.of_file(read_back[name]) for name in sorted(read_back)}
        self.write_record(record | {checksums.FILES: sums})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when a process dies, however it does."""
        if links := [name for name in (LOCK, *SUBFOLDERS) if (self.path / name).is_symlink()]:
            raise InputError(
                f"{self.path / links[0]} is a link, and gpubench writes only inside its run folder. "
                "Put what it points to in its place, or link the whole run folder."
            )
        lock = FileLock(self.path / LOCK, timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it to end, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}. Choose another --out.") from None
        try:
            yield
        finally:
            lock.release()

    def own_files(self, subfolder: str = "") -> list[Path]:
        """Those with the names that gpubench gives. Any other file is the user's, and is never touched."""
        return sorted(path for path in (self.path / subfolder).glob("*") if self._is_ours(path))

    def refuse_inputs_among_outputs(self, inputs: Iterable[Path]) -> None:
        """A saved dataset may be an input, since it is never written over."""
        outputs = [path for path in self.own_files() if path.is_file()]
        for path in inputs:
            if path.exists() and any(map(path.samefile, outputs)):
                raise InputError(
                    f"{path} is an input, and a run in {self.path} would overwrite it. Copy it elsewhere and name "
                    "the copy, or choose another --out."
                )

    def remove_drafts(self) -> None:
        """Those that a killed run left."""
        for path in self._drafts():
            path.unlink()

    def _drafts(self) -> list[Path]:
        hidden = (path for subfolder in ("", *SUBFOLDERS) for path in (self.path / subfolder).glob(".*"))
        return [path for path in hidden if (final := draft_of(path)) and self._is_ours(final)]

    def _is_ours(self, path: Path) -> bool:
        return bool(OUR_FILE.fullmatch(path.relative_to(self.path).as_posix())) and not path.is_dir()
