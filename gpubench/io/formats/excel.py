"""Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from gpubench._utils.errors import InputError
from gpubench._utils.wording import listed
from gpubench.io.files import blaming
from gpubench.io.formats.memory import as_word
from gpubench.io.names import find
from gpubench.io.tables.layout import HEAD_ROWS, table_from_rows
from gpubench.io.tables.table import Table


def read_excel(path: Path, expected: Sequence[str] = (), sheet: str | None = None) -> Table:
    """The named sheet; else the only one with cells; else the only one with the `expected` columns."""
    with blaming(path, "a workbook"), CalamineWorkbook.from_path(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}. Choose from {listed(book.sheet_names, most=10)}.")
        visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
        names = visible if sheet is None else [sheet]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        filled = [name for name in sheets if sheets[name].height] or list(sheets)[:1]
        if len(filled) > 1:
            tops = {name: sheets[name].to_python(nrows=HEAD_ROWS) for name in filled}
            fitting = [name for name in filled if expected and any(_has_all(row, expected) for row in tops[name])]
            if len(fitting) != 1:
                raise InputError(f"{path} has several sheets: {listed(filled, most=10)}. Name one with --sheet.")
            filled = fitting
        cells = sheets[filled[0]].to_python(skip_empty_area=False)
    margin = (sheets[filled[0]].start or (0, 0))[1]
    rows = ((number, [as_word(cell) for cell in row[margin:]]) for number, row in enumerate(cells, 1))
    table = table_from_rows(path, rows, expected)
    return replace(table, notes=(f"Read sheet {filled[0]!r} of {path}.", *table.notes)) if len(sheets) > 1 else table


def _has_all(row: Sequence[object], names: Sequence[str]) -> bool:
    cells = [str(cell).strip() for cell in row]
    return all(find(name, cells) is not None for name in names)
