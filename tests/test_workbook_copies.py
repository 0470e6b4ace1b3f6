"""The copy of a workbook is what Excel would leave of it, had the rows been deleted and the labels retyped there."""

import re
import tempfile
import zipfile
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given, settings
from openpyxl import Workbook as PlainWorkbook
from openpyxl import load_workbook
from xlsxwriter import Workbook

from copying import LABELS, copy_of, decided, decisions, table_of
from nlilab import InputError
from nlilab.data.tables.copies.references import Deletion, LostReference

HEADER = ["premise", "hypothesis", "label", "zip", "took", "length", "link"]


def write_book(path, table):
    """One with much that refers to its rows. Whatever a row has follows from its index, and not from its place."""
    last = len(table) + 2
    with Workbook(path) as book:
        summary, sheet = book.add_worksheet("Summary"), book.add_worksheet("Bob's rows")
        zip_code, duration, bold = map(
            book.add_format, [{"num_format": "00000"}, {"num_format": "[h]:mm"}, {"bold": 1}]
        )
        sheet.merge_range("A1:C1", "A title", bold)
        sheet.add_table(f"A2:G{last}", {"columns": [{"header": name} for name in HEADER]})
        for row, (index, premise, hypothesis, label) in enumerate(table.itertuples(), 3):
            sheet.set_row(row - 1, 20 + index)
            sheet.write_rich_string(f"A{row}", bold, premise[:3], premise[3:])
            sheet.write(f"B{row}", hypothesis)
            sheet.write(f"C{row}", label, bold)
            sheet.write(f"D{row}", 500 + index, zip_code)
            sheet.write(f"E{row}", 1.5 + index, duration)
            sheet.write(f"F{row}", f'=LEN(A{row})+LEN("A4")+Summary!A4', None, index)
            sheet.write(f"G{row}", f"https://example.org/{index}")
            sheet.write_comment(f"B{row}", f"Note {index}")
        sheet.data_validation(f"C3:C{last}", {"validate": "list", "source": LABELS})
        sheet.conditional_format(f"A3:B{last}", {"type": "formula", "criteria": '=$C3="neutral"', "format": bold})
        sheet.print_area(f"A1:G{last}")
        lengths = f"'Bob''s rows'!$F$3:$F${last}"
        summary.write("A1", f"=SUM({lengths})+A5", None, 15)
        summary.write("A4", 0.1234567890123456)
        book.define_name("lengths", f"={lengths}")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": f"={lengths}"})
        summary.insert_chart("C3", chart)


def described(path):
    book, results = load_workbook(path, rich_text=True), load_workbook(path, data_only=True)

    def one_row(text):
        """A range of one cell can be written in two ways."""
        return re.sub(r"([$A-Z]+\d+):\1\b", r"\1", str(text))

    return {
        "names": {name: one_row(defined.value) for name, defined in book.defined_names.items()},
        "sheets": [
            {
                "cells": [
                    (
                        *(cell.coordinate, one_row(repr(cell.value)), results[sheet.title][cell.coordinate].value),
                        *(cell.number_format, cell.font.b),
                        *(cell.comment and cell.comment.text, cell.hyperlink and cell.hyperlink.target),
                    )
                    for row in sheet
                    for cell in row
                ],
                "heights": {number: row.height for number, row in sheet.row_dimensions.items()},
                "tables": [(table.ref, table.autoFilter.ref) for table in sheet.tables.values()],
                "choices": [one_row(rule.sqref) for rule in sheet.data_validations.dataValidation],
                "formats": [(str(rules.sqref), rules.rules[0].formula) for rules in sheet.conditional_formatting],
                "charts": [one_row(chart.series[0].val.numRef.f) for chart in sheet._charts],
                "others": (sheet.title, sheet.print_area, str(sheet.merged_cells)),
            }
            for sheet in book
        ],
    }


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def rewrite_parts(path, change):
    changed = change(parts(path))
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in changed.items():
            archive.writestr(name, xml)


@settings(max_examples=8)
@given(choices=decisions)
def test_a_workbook_is_as_if_it_had_been_written_with_the_decisions(choices):
    table = table_of(len(choices))
    with tempfile.TemporaryDirectory() as folder:
        write_book(source := Path(folder, "set.xlsx"), table)
        write_book(wanted := Path(folder, "wanted.xlsx"), decided(table, choices))
        copy = copy_of(source, choices)
        assert described(copy) == described(wanted)
        written, notes = parts(copy), "xl/drawings/vmlDrawing1.vml"
        assert re.findall(r"<x:Row>\d+", written[notes]) == re.findall(r"<x:Row>\d+", parts(wanted)[notes])
        assert all(len(fromstring(xml)) for xml in written.values())
        assert written["xl/styles.xml"] == parts(source)["xl/styles.xml"]
        for number, choice in enumerate(choices):
            assert (f"Hypothesis {number}." in "".join(written.values())) == (choice != "drop")


def plain_book(path, rows=5, merged=(), **cells):
    book = PlainWorkbook()
    for row in [HEADER[:3], *table_of(rows).to_numpy().tolist()]:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    for area in merged:
        book.active.merge_cells(area)
    book.save(path)
    return path


def test_a_formula_that_was_filled_down_outlasts_its_first_row_and_none_becomes_an_error(tmp_path):
    def as_excel_saves_it(xml):
        sheet = xml["xl/worksheets/sheet1.xml"]
        sheet = re.sub("<f>first</f><v ?/?>(</v>)?", '<f t="shared" ref="D2:D6" si="0">LEN(A2)</f><v>10</v>', sheet)
        sheet = re.sub("<f>next</f><v ?/?>(</v>)?", '<f t="shared" si="0"/><v>10</v>', sheet)
        sheet = re.sub(r"<f>E(\d)\+1</f><v ?/?>(</v>)?", r"<f>E\1+1</f><v>\1</v>", sheet)
        kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/calcChain"
        link = f'<Relationship Id="chain" Type="{kind}" Target="calcChain.xml"/></Relationships>'
        links = xml["xl/_rels/workbook.xml.rels"].replace("</Relationships>", link)
        return xml | {
            "xl/worksheets/sheet1.xml": sheet,
            "xl/_rels/workbook.xml.rels": links,
            "xl/calcChain.xml": "<c/>",
        }

    cells = {"D2": "=first", "E2": 1}
    for row in range(3, 7):
        cells |= {f"D{row}": "=next", f"E{row}": f"=E{row - 1}+1"}
    source, choices = plain_book(tmp_path / "set.xlsx", **cells), ["drop", None, None, "drop", None]
    with pytest.raises(InputError, match="Sheet!E3 needs E2, which is dropped, and has no saved result"):
        copy_of(source, choices)
    rewrite_parts(source, as_excel_saves_it)
    copy = copy_of(source, choices)
    formulas = list(load_workbook(copy).active.iter_rows(min_row=2, min_col=4, values_only=True))
    assert formulas == [("=LEN(A2)", 2), ("=LEN(A3)", "=E2+1"), ("=LEN(A4)", 5)]
    assert "calcChain" not in str(parts(copy))


def test_a_merged_premise_outlasts_its_first_row_and_a_merged_label_is_not_changed(tmp_path):
    source = plain_book(tmp_path / "set.xlsx", 6, ["A2:A4", "A5:A6", "C6:C7"])
    sheet = load_workbook(copy_of(source, ["drop", None, None, "drop", None, None])).active
    assert [cell.value for cell in sheet["A"][1:]] == ["Premise 0.", None, "Premise 3.", "Premise 5."]
    assert sorted(map(str, sheet.merged_cells)) == ["A2:A3", "C4:C5"]
    with pytest.raises(InputError, match="the cells C6:C7 are merged"):
        copy_of(source, [None] * 5 + ["entailment"])


def test_a_sheet_with_prefixes_and_without_places_as_some_programs_write_it(tmp_path):
    def reworded(xml):
        sheet = re.sub(r' r="\w+"', "", xml["xl/worksheets/sheet1.xml"]).replace("xmlns=", "xmlns:x=")
        return xml | {"xl/worksheets/sheet1.xml": re.sub(r"<(/?)(?=\w)", r"<\1x:", sheet)}

    rewrite_parts(source := plain_book(tmp_path / "set.xlsx"), reworded)
    choices = [None, "drop", None, "neutral", None]
    rows = load_workbook(copy_of(source, choices)).active.iter_rows(min_row=2, values_only=True)
    assert list(map(list, rows)) == decided(table_of(5), choices).to_numpy().tolist()


@pytest.mark.parametrize(
    ("formula", "moved"),
    [
        ("SUM(A2:B9)+$C$5+A1", "SUM(A2:B7)+$C$3+A1"),
        ("SUM(A3:A5,4:6,A:A,A5:A1048576)", "SUM(A3:A3,3:4,A:A,A3:A1048576)"),
        (
            "data!A5&'Data'!A5&Other!A5&'My A5'!A5:B6&[1]Data!A5:B6",
            "data!A3&'Data'!A3&Other!A5&'My A5'!A5:B6&[1]Data!A5:B6",
        ),
        ('LOG10(A9)&"A9 ""A9"""&Rows[Q9]&Q9_total&1E9', 'LOG10(A7)&"A9 ""A9"""&Rows[Q9]&Q9_total&1E9'),
    ],
)
def test_references_move_as_in_excel(formula, moved):
    deletion = Deletion("Data", [3, 4])
    assert deletion.formula(formula, on_this_sheet=True) == moved
    with pytest.raises(LostReference):
        deletion.formula(f"{formula}+A3:B4", on_this_sheet=True)
