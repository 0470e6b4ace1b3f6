"""Edit the cells of one sheet's XML: take rows out, write new labels, and keep formulas pointing where they did."""

from collections import defaultdict
from collections.abc import Mapping

from openpyxl.formula.translate import Translator
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.escape import escape

from nlilab.data.tables.copies.markup import Element, edited, elements
from nlilab.data.tables.copies.references import Deletion, LostReference, rows_of
from nlilab.errors import InputError

# In a sheet's XML, a cell is `c`, with its place in `r` and its type in `t`. It holds a value `v`, a formula `f` or an
# inline string `is`, whose text is `t`. `si` numbers a shared formula, and `cm` and `vm` point to metadata.
Row = dict[int, Element]
"""Its cells, by the number of their column, from 1."""


def _cells(row: Element) -> Row:
    """A cell that does not say where it is follows the one before."""
    cells = {}
    column = 0
    for cell in elements(row.content, "c"):
        letters = cell.get("r").rstrip("0123456789")
        column = column_index_from_string(letters) if letters else column + 1
        cells[column] = cell
    return cells


def _write(cell: Element, value: object) -> None:
    """The cell keeps its format."""
    cell.unset("t", "cm", "vm")
    if isinstance(value, str):
        text = cell.new("t")
        text.set("xml:space", "preserve")
        text.text = escape(value)
        cell.set("t", "inlineStr")
        cell.content = str(cell.new("is", str(text)))
    elif isinstance(value, bool):
        cell.set("t", "b")
        cell.content = str(cell.new("v", str(int(value))))
    else:
        cell.content = str(cell.new("v", repr(value)))


class SheetEditor:
    """For one pass down one sheet. `labels` are the new values of some of its cells, by row and column."""

    def __init__(self, name: str, deletion: Deletion, labels: Mapping[int, Mapping[int, object]]) -> None:
        self._name = name
        self._deletion = deletion
        self._labels = labels
        self._loses_rows = name == deletion.sheet
        self._number = 0
        """Of the row at hand, as it was."""
        self._shared_formulas: dict[str, Translator] = {}
        self._merged_from: defaultdict[int, list[tuple[int, range]]] = defaultdict(list)
        """By their first row: the column and the rows of each area of merged cells."""
        self._inherited: defaultdict[int, Row] = defaultdict(dict)
        """By row: the merged cells that it takes over from a dropped one."""

    def edit(self, xml: str) -> str:
        if self._loses_rows:
            for merged in elements(xml, "mergeCell"):
                self._note_merged(merged.get("ref"))
        return edited(xml, "sheetData", self._all_rows)

    def _note_merged(self, area: str) -> None:
        self._check_labels_outside(area, "are merged")
        rows = rows_of(area)
        left, _, _, _ = range_boundaries(area)
        self._merged_from[rows[0]].append((left, rows))

    def _check_labels_outside(self, area: str, why: str) -> None:
        left, _, right, _ = range_boundaries(area)
        rows = rows_of(area)
        relabelled_columns = (column for row in rows for column in self._labels.get(row, ()))
        if len(rows) > 1 and any(left <= column <= right for column in relabelled_columns):
            raise InputError(f"the cells {area} {why}, so one label among them can't be changed. Part them first")

    def _all_rows(self, data: Element) -> Element:
        data.content = edited(data.content, "row", self._row)
        return data

    def _row(self, row: Element) -> Element | None:
        self._number = int(row.get("r") or self._number + 1)
        cells = _cells(row)
        is_dropped = self._loses_rows and self._number in self._deletion.rows
        for column, cell in cells.items():
            cell.set("r", f"{get_column_letter(column)}{self._number}")
            self._spell_out_formula(cell)
        if is_dropped:
            self._hand_down_merged(cells)
            return None

        cells |= self._inherited.pop(self._number, {})
        for column, label in self._labels.get(self._number, {}).items():
            _write(cells[column], label)
        new_number = self._deletion.row(self._number) if self._loses_rows else self._number
        for column, cell in cells.items():
            self._move_formula(cell)
            cell.set("r", f"{get_column_letter(column)}{new_number}")
        row.set("r", str(new_number))
        row.content = "".join(str(cells[column]) for column in sorted(cells))
        return row

    def _hand_down_merged(self, cells: Row) -> None:
        """Only the first of some merged cells holds their value."""
        for column, rows in self._merged_from.pop(self._number, ()):
            heir = next((row for row in rows if row not in self._deletion.rows), None)
            if heir and column in cells:
                self._inherited[heir][column] = cells[column]

    def _spell_out_formula(self, cell: Element) -> None:
        """Excel stores a formula that was filled down just once, in a cell that may go."""

        def spelled_out(formula: Element) -> Element:
            if formula.get("t") != "shared":
                self._check_array(formula.get("ref"))
                return formula
            if formula.content:
                self._shared_formulas[formula.get("si")] = Translator("=" + formula.text, cell.get("r"))
            else:
                translator = self._shared_formulas[formula.get("si")]
                formula.text = translator.translate_formula(cell.get("r")).removeprefix("=")
            formula.unset("t", "si", "ref")
            return formula

        cell.content = edited(cell.content, "f", spelled_out)

    def _check_array(self, area: str) -> None:
        rows = rows_of(area)
        if self._loses_rows and len(rows) > 1:
            self._check_labels_outside(area, "are filled by one formula")
            if not self._deletion.rows.isdisjoint(rows):
                raise InputError(f"one formula fills {area}, so no row of it can go. Paste those cells as values first")

    def _move_formula(self, cell: Element) -> None:
        """One that refers to a dropped cell gives way to its result, where Excel would leave #REF!."""

        def moved(formula: Element) -> Element:
            formula.text = self._deletion.formula(formula.text, on_this_sheet=self._loses_rows)
            if self._loses_rows and formula.get("ref"):
                formula.set("ref", self._deletion.area(formula.get("ref")))
            return formula

        try:
            cell.content = edited(cell.content, "f", moved)
        except LostReference as lost:
            has_result = cell.get("t") == "str" or any(value.content for value in elements(cell.content, "v"))
            if not has_result:
                raise InputError(
                    f"the formula in {self._name}!{cell.get('r')} needs {lost}, which is dropped, and has no saved "
                    "result. Open the workbook in a spreadsheet and save it again"
                ) from None
            cell.content = edited(cell.content, "f", lambda _: None)
            cell.unset("cm")
