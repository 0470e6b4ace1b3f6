"""Which row of a table is its header, and tables that have none."""

import pytest

from nlilab.errors import InputError
from test_own_files import HEADER, ROWS, delimited, rows_of, workbook

PARAPHRASES = [["1", "Rain fell, then hail, then snow, all day.", "It was wet."], ["0", "The shop shut.", "context"]]
BY_NUMBER = {"premise": "1", "hypothesis": "2", "label": "3"}


@pytest.fixture(params=["\t", ",", ";", "xlsx"])
def saved(request, tmp_path):
    def save(rows):
        if request.param == "xlsx":
            return workbook(tmp_path / "mine.xlsx", data=rows)
        (path := tmp_path / "mine.txt").write_text(delimited(rows, request.param), encoding="utf-8")
        return path

    return save


@pytest.mark.parametrize("above", [[], [["Our pairs"], []]])
def test_a_refusal_lists_the_real_header(saved, above):
    with pytest.raises(InputError, match=r"among 'Quality', 'First', 'Second'\. Name it"):
        rows_of(saved([*above, ["Quality", "First", "Second"], *PARAPHRASES]))


def test_a_table_with_no_header_is_read_by_number_from_its_first_row(saved):
    with pytest.raises(InputError, match="If the table has no header, give the columns' numbers, from 1"):
        rows_of(saved(ROWS))
    assert rows_of(saved([[], *ROWS]), columns=BY_NUMBER) == ROWS
    with pytest.raises(InputError, match=r"no column 0 for the premise\. Its columns are numbered from 1 to 3"):
        rows_of(saved(ROWS), columns={"premise": "0", "hypothesis": "1", "label": "2"})


def test_a_row_that_holds_the_numbers_is_no_header(saved):
    rows = [["It rains.", "It is wet.", "4", "1", "2"], ["It snows.", "It is cold.", "1", "2", "3"]]
    assert rows_of(saved(rows), columns=BY_NUMBER, own_labels=True) == [row[:3] for row in rows]


def test_a_header_is_no_example_when_columns_go_by_number(saved):
    assert rows_of(saved([HEADER, *ROWS]), columns=BY_NUMBER) == ROWS
    columns = {"label": "1", "premise": "2", "hypothesis": "3"}
    with pytest.raises(InputError, match="its first row, with 'Quality', 'First', 'Second', may be a header"):
        rows_of(saved([["Quality", "First", "Second"], *PARAPHRASES]), columns=columns, own_labels=True)


def test_columns_that_are_named_by_numbers_go_by_those_names(saved):
    rows = [["", "0", "1", "2"], *([str(index), *row] for index, row in enumerate(ROWS))]
    assert rows_of(saved(rows), columns={"premise": "0", "hypothesis": "1", "label": "2"}) == ROWS


def test_a_header_may_be_thousands_of_columns_wide(tmp_path):
    header = [*(f"embedding_{number}" for number in range(3000)), *HEADER]
    (path := tmp_path / "wide.csv").write_text(delimited([header, *(["0"] * 3000 + row for row in ROWS)]), "utf-8")
    assert rows_of(path) == ROWS
