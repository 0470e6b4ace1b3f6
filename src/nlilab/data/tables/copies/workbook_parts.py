"""Copy an Excel workbook part by part, so that its other sheets, formulas, formats and charts stay.

openpyxl can't do it: it drops charts and the results of formulas, and moves no reference when it deletes a row.
"""

import itertools
import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nlilab.data.tables import workbooks
from nlilab.data.tables.columns import locate
from nlilab.data.tables.copies.edits import Changes, number_of
from nlilab.data.tables.copies.markup import Element, edited, elements
from nlilab.data.tables.copies.references import Deletion, LostReference
from nlilab.data.tables.copies.sheet_cells import SheetEditor
from nlilab.errors import InputError

_WITH_AN_AREA = (
    "dimension",
    "mergeCell",
    "hyperlink",
    "table",
    "autoFilter",
    "sortState",
    "sortCondition",
    "comment",
    "threadedComment",
    "conditionalFormatting",
    "dataValidation",
    "ignoredError",
    "protectedRange",
)
_LISTS = {
    "mergeCells": "mergeCell",
    "hyperlinks": "hyperlink",
    "dataValidations": "dataValidation",
    "ignoredErrors": "ignoredError",
    "protectedRanges": "protectedRange",
    "conditionalFormattings": "conditionalFormatting",
}
"""Excel calls a workbook damaged if one of these is empty."""
_RULES = "formula|formula1|formula2|calculatedColumnFormula|totalsRowFormula|f"
_AFTER_CELLS = re.compile(r"</(?:[\w.-]+:)?sheetData\s*>|$")


class Link(NamedTuple):
    id: str
    kind: str
    part: str


class Package:
    """The files within a workbook, which are called its parts."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._changed: dict[str, str | None] = {}
        """By part: its new XML, or None if it is removed."""

    def __getitem__(self, part: str) -> str:
        return self._changed.get(part) or self._archive.read(part).decode(errors="surrogateescape")

    def __setitem__(self, part: str, xml: str) -> None:
        self._changed[part] = xml

    def links(self, part: str, kinds: str = ".*") -> Iterator[Link]:
        """To the other parts that one uses. The package itself is the part with no name."""
        present = set(self._archive.namelist())
        if _links_part(part) not in present:
            return
        for link in elements(self[_links_part(part)], "Relationship"):
            kind = posixpath.basename(link.get("Type"))
            path = posixpath.join("/", posixpath.dirname(part), link.get("Target"))
            target = posixpath.normpath(path).removeprefix("/")
            if re.fullmatch(kinds, kind) and target in present:
                yield Link(link.get("Id"), kind, target)

    def remove(self, link: Link, user: str) -> None:
        """Take out the part to which `user` has this link."""

        def without(attribute: str, value: str, entry: Element) -> Element | None:
            return None if entry.get(attribute) == value else entry

        types = "[Content_Types].xml"
        links = _links_part(user)
        self[types] = edited(self[types], "Override", partial(without, "PartName", f"/{link.part}"))
        self[links] = edited(self[links], "Relationship", partial(without, "Id", link.id))
        self._changed[link.part] = None

    def save(self, destination: Path) -> None:
        with zipfile.ZipFile(destination, "w") as copy:
            copy.comment = self._archive.comment
            for member in self._archive.infolist():
                if member.filename not in self._changed:
                    copy.writestr(member, self._archive.read(member))
                    continue
                xml = self._changed[member.filename]
                if xml is not None:
                    copy.writestr(member, xml.encode(errors="surrogateescape"))


def _links_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _sheets(package: Package, book: str) -> dict[str, str]:
    """From each sheet's name to its part."""
    parts = {link.id: link.part for link in package.links(book)}
    sheets = {}
    for sheet in elements(package[book], "sheet"):
        for attribute in sheet.attributes:
            if attribute.endswith(":id") and sheet.get(attribute) in parts:  # its namespace can have any prefix
                sheets[sheet.get("name")] = parts[sheet.get(attribute)]
    return sheets


def _with_formulas_moved(xml: str, names: str, deletion: Deletion, *, on_this_sheet: bool = False) -> str:
    def moved(formula: Element) -> Element:
        if "<" in formula.content:  # newer kinds of rule wrap theirs in one more element
            formula.content = edited(formula.content, "f", moved)
        else:
            formula.text = deletion.formula(formula.text, on_this_sheet=on_this_sheet, for_each_row=True)
        return formula

    return edited(xml, names, moved)


def _moved_from_zero(row: str, deletion: Deletion) -> str:
    """Page breaks and drawings count rows from 0."""
    return str(deletion.row(int(row) + 1) - 1)


def _with_areas_moved(xml: str, deletion: Deletion) -> str:
    """What applied only to dropped rows goes with them."""

    def moved_list(areas: Element) -> Element:
        areas.text = deletion.areas(areas.text)
        return areas

    def moved(element: Element) -> Element | None:
        for attribute in element.attributes.keys() & {"ref", "sqref"}:
            areas = deletion.areas(element.get(attribute))
            element.set(attribute, areas)
            first, _, last = areas.partition(":")
            if not areas or (element.tag.endswith("mergeCell") and first == last):
                return None
        element.content = edited(element.content, "sqref", moved_list)
        return element if all(areas.content for areas in elements(element.content, "sqref")) else None

    def recounted(item: str, container: Element) -> Element | None:
        count = sum(1 for _ in elements(container.content, item))
        if "count" in container.attributes:
            container.set("count", str(count))
        return container if count else None

    def moved_break(page_break: Element) -> Element:
        page_break.set("id", _moved_from_zero(page_break.get("id") or "0", deletion))
        return page_break

    def moved_breaks(breaks: Element) -> Element:
        breaks.content = edited(breaks.content, "brk", moved_break)
        return breaks

    for name in _WITH_AN_AREA:
        xml = edited(xml, name, moved)
    for name, item in _LISTS.items():
        xml = edited(xml, name, partial(recounted, item))
    return edited(xml, "rowBreaks", moved_breaks)


def _with_drawings_moved(xml: str, deletion: Deletion) -> str:
    """The box of a note, and a picture that lies within one row, go with that row."""

    def moved_row(row: Element) -> Element:
        row.text = _moved_from_zero(row.text, deletion)
        return row

    def moved(drawing: Element) -> Element | None:
        rows = {int(row.text) + 1 for row in elements(drawing.content, "row|Row")}
        is_in_one_row = len(rows) == 1 and not drawing.tag.endswith("oneCellAnchor")
        if is_in_one_row and rows <= deletion.rows:
            return None
        drawing.content = edited(drawing.content, "row|Row", moved_row)
        return drawing

    return edited(xml, "twoCellAnchor|oneCellAnchor|shape", moved)


def _move_around_cells(package: Package, part: str, deletion: Deletion, *, on_this_sheet: bool) -> None:
    """Move what a sheet has beside its cells: rules, links, tables, notes and drawings."""

    def moved_link(link: Element) -> Element:
        target = link.get("location")
        if target:
            link.set("location", deletion.formula(target, on_this_sheet=on_this_sheet, for_each_row=True))
        return link

    def moved(xml: str) -> str:
        if on_this_sheet:
            xml = _with_areas_moved(xml, deletion)
        xml = edited(xml, "hyperlink", moved_link)
        return _with_formulas_moved(xml, _RULES, deletion, on_this_sheet=on_this_sheet)

    def moved_size(size: Element) -> Element:
        size.set("ref", deletion.area(size.get("ref")) or "A1")
        return size

    sheet = package[part]
    end_of_cells = next(_AFTER_CELLS.finditer(sheet)).end()
    cells = edited(sheet[:end_of_cells], "dimension", moved_size) if on_this_sheet else sheet[:end_of_cells]
    package[part] = cells + moved(sheet[end_of_cells:])
    for link in package.links(part, "table|comments|threadedComment"):
        package[link.part] = moved(package[link.part])
    for link in package.links(part, "drawing|vmlDrawing"):
        if on_this_sheet:
            package[link.part] = _with_drawings_moved(package[link.part], deletion)
        for chart in package.links(link.part, "chart|chartEx"):
            package[chart.part] = _with_formulas_moved(package[chart.part], "f", deletion)


def _move_references(package: Package, book: str, deletion: Deletion) -> None:
    def moved_source(source: Element) -> Element:
        area = deletion.area(source.get("ref"))
        if area and source.get("sheet") == deletion.sheet:
            source.set("ref", area)
        return source

    try:
        for name, part in _sheets(package, book).items():
            _move_around_cells(package, part, deletion, on_this_sheet=name == deletion.sheet)
        package[book] = _with_formulas_moved(package[book], "definedName", deletion)
    except LostReference as lost:
        raise InputError(f"a name, a rule or a chart in it needs {lost}, which is dropped. Remove that first") from None
    for link in package.links(book, "pivotCacheDefinition"):
        package[link.part] = edited(package[link.part], "worksheetSource", moved_source)


def _texts_in_use(package: Package, book: str) -> set[int]:
    """Cells hold their texts as numbers in one list."""
    in_use: set[int] = set()
    for part in _sheets(package, book).values():
        for cell in elements(package[part], "c"):
            if cell.get("t") == "s":
                in_use.update(int(value.text) for value in elements(cell.content, "v"))
    return in_use


def _forget_unused_texts(package: Package, book: str) -> None:
    """Or the text of a dropped row would still be in the file."""
    in_use = _texts_in_use(package, book)
    numbers = itertools.count()

    def emptied(text: Element) -> Element:
        return text if next(numbers) in in_use else text.new("si", str(text.new("t")))

    for link in package.links(book, "sharedStrings"):
        package[link.part] = edited(package[link.part], "si", emptied)


def _ask_for_recalculation(package: Package, book: str) -> None:
    def marked(settings: Element) -> Element:
        settings.set("fullCalcOnLoad", "1")
        return settings

    package[book] = edited(package[book], "calcPr", marked)
    for link in list(package.links(book, "calcChain")):  # it lists formulas by their old places, and is made again
        package.remove(link, book)


def copy_workbook(source: Path, changes: Changes, destination: Path) -> None:
    with workbooks.opened_sheet(source, changes.reading) as sheet:
        positions = locate(sheet.header.cells, changes.reading).positions
    labels = {number_of(place): {positions["label"] + 1: cell} for place, cell in changes.cells.items()}
    deletion = Deletion(sheet.name, map(number_of, changes.dropped))
    with zipfile.ZipFile(source) as archive:
        package = Package(archive)
        book = next(package.links("", "officeDocument")).part
        for name, part in _sheets(package, book).items():
            if name == sheet.name:
                package[part] = SheetEditor(name, deletion, labels).edit(package[part])
            elif deletion.rows and any(elements(package[part], "f")):
                package[part] = SheetEditor(name, deletion, {}).edit(package[part])
        if deletion.rows:
            _move_references(package, book, deletion)
            _forget_unused_texts(package, book)
        _ask_for_recalculation(package, book)
        package.save(destination)
