import re

import openpyxl
import pandas as pd
import pytest

from analysis import InputError, read_trials, real_robot_tables
from analysis.load import sheets
from tests.analysis.synthetic import TRIALS

SEMICOLONS = TRIALS.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "trials.csv").write_text(text, encoding="utf-8")
        return read_trials(tmp_path / "trials.csv")

    return read


def test_the_table_has_full_success_and_partial_credit(read):
    table = real_robot_tables(read(TRIALS))[0].data
    assert table["success"].tolist() == [25, 50, 50, 100, 37.5, 75]
    assert table["score"].tolist() == [43.75, 75, 87.5, 100, 65.625, 87.5]


@pytest.mark.parametrize(
    "text",
    [
        SEMICOLONS,
        "\ufeff" + TRIALS.replace("\n", "\r\n"),
        TRIALS.upper(),
        TRIALS.replace("bowls", "\x1b[32mbowls\x1b[0m\u200b", 1),
        TRIALS.replace(",1,", ",Yes,").replace(",0,", ",no,"),
        TRIALS.replace("\n", "\n\n,,,,,\n"),
        "Trials, week 3;;;;;\n\n" + SEMICOLONS,
        TRIALS.replace(",", "\t"),
        re.sub(r"[\d.]+$", lambda score: f"{float(score[0]):.0%}", TRIALS, flags=re.MULTILINE),
    ],
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(read, text):
    pd.testing.assert_frame_equal(read(text), read(TRIALS))


def test_a_workbook_reads_like_a_clean_sheet(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Trials"], [], *(line.split(",") for line in TRIALS.splitlines())]:
        book.active.append([float(cell) if cell[0].isdigit() else cell for cell in row])
    book.save(tmp_path / "Trials.XLSX")
    pd.testing.assert_frame_equal(read_trials(tmp_path / "Trials.XLSX"), read(TRIALS))


def test_a_formatted_last_row_and_many_sparse_sheets_make_no_difference(read, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for line in TRIALS.splitlines():
        book.active.append(line.split(","))
    book.active["A1048576"].number_format = "0.00"
    for _ in range(30):
        book.create_sheet()["CV99999"] = "a stray note"
    book.save(tmp_path / "trials.xlsx")
    visited, cell = [], sheets._cell
    monkeypatch.setattr(sheets, "_cell", lambda found: visited.append(1) or cell(found))
    pd.testing.assert_frame_equal(read_trials(tmp_path / "trials.xlsx"), read(TRIALS))
    assert len(visited) < 10_000  # of 400 million


def test_a_sheet_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 5)
    with pytest.raises(InputError, match="limit of 5 rows"):
        read(TRIALS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TRIALS.replace("success", "worked"), "column success"),
        (TRIALS.replace(",0,0.5", ",maybe,0.5"), "row 3 has success 'maybe'"),
        (TRIALS.replace(".", ","), "row 3 has more cells"),
        (TRIALS.replace("0.75", "3"), "row 9 has score '3'"),
    ],
)
def test_an_ambiguous_sheet_gets_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
