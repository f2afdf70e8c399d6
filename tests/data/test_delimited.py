"""Delimited text against Python's csv module, and Arrow's reading against the plain one."""

import csv
import io
import random

import pandas as pd
import pyarrow as pa
import pytest

from jaxrec import InputError
from jaxrec.data.io import delimited, lines
from jaxrec.data.io.columns import to_frame
from jaxrec.data.io.headers import Head, Layout

PIECES = "a", "7", "é", "映", " ", '"', ",", "\t", "\n", ":", "\\", "\x1f"


def read(path, text, separator, quotes=True):
    path.write_text(text, encoding="utf-8", newline="")
    head = Head(0, "abc", {"text": 2, "action": 0}, separator)
    try:
        frame = delimited.read_delimited(path, head, Layout(quotes=quotes))
    except InputError as error:
        return str(error)
    return [row for row in frame.to_numpy(object, na_value="").tolist() if "".join(row).strip()]


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 96)


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_the_csv_module_writes_comes_back(tmp_path, separator, quoting):
    rng = random.Random(0)
    rows = [["x" + "".join(rng.choices(PIECES, k=4)) for _ in range(3)] for _ in range(300)]
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(rows)
    assert read(tmp_path / "t", text.getvalue(), separator) == [[c, a] for a, _, c in rows]


@pytest.mark.parametrize("separator", [",", "\t", " ", "::"])
@pytest.mark.parametrize("quotes", [True, False])
def test_arrow_reads_or_refuses_as_the_grammar_does(tmp_path, monkeypatch, separator, quotes):
    rng = random.Random(1)

    def cell():
        form = rng.choices(["x{}", '"x{}"', '{}"x"', '"x"{}'], [12, 6, 1, 1])[0]
        return form.format(rng.choice(PIECES) if rng.random() < 0.4 else "")

    rows = [separator.join(cell() for _ in range(3)) for _ in range(300)]
    texts = ["\n".join(rows[n : n + 3]) for n in range(0, len(rows), 3)]
    quick = [read(tmp_path / "t", text, separator, quotes) for text in texts]
    monkeypatch.setattr(delimited, "_by_arrow", lambda *_: None)
    assert quick == [read(tmp_path / "t", text, separator, quotes) for text in texts]
    assert 10 < sum(isinstance(found, str) for found in quick) < 90


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ('a,b,  "c,d" ', [["c,d", "a"]]),
        ('a,b,c,,""', [["c", "a"]]),
        ('a,b,5" disk', [['5" disk', "a"]]),
        ('a,b,"c\r\n,\r\nd"\r', [["c\n,\nd", "a"]]),
        (" ,,,,", []),
        ("a,b", "line 81 is not 3 columns"),
        ("a,b,c,d", "line 81 is not 3 columns"),
        ('a,b,"c" d', "line 81 opens a quote"),
        ('a,b,"c', "line 81 opens a quote"),
    ],
)
def test_an_odd_row_among_rows_of_two_lines(tmp_path, row, expected):
    usual = 'u,i,"x\ny"\n' * 40
    found = read(tmp_path / "t", f"{usual}{row}\n{usual}", ",")
    if isinstance(expected, str):
        assert found.startswith(expected)
    else:
        assert found == [["x\ny", "u"]] * 40 + expected + [["x\ny", "u"]] * 40


def test_plain_whole_ids_are_read_as_integers(tmp_path):
    (path := tmp_path / "t").write_text("0,0.5,7\n10,1,0\n" * 60)
    frame = delimited.read_delimited(path, Head(0, "abc", {"user": 0, "item": 2}, ","), Layout())
    assert frame.dtypes.tolist() == ["int32", "int32"]
    assert frame.to_numpy().tolist() == [[0, 7], [10, 0]] * 60


@pytest.mark.parametrize("place", [0, 1, 59, 120])
@pytest.mark.parametrize(
    "odd", ["07", "+7", "-0", "0x7", " 07", '"07"', "7.0", "0.", "7e0", "2147483648", "７", "NA"]
)
def test_an_id_becomes_a_number_only_if_it_is_written_as_one(tmp_path, odd, place):
    ids = ["0", "7"] * 60
    ids.insert(place, odd)
    (path := tmp_path / "t").write_text("".join(f"{n},0.5,{n}\n" for n in ids), "utf-8")
    head = Head(0, "abc", {"user": 0, "item": 2}, ",")
    frame = delimited.read_delimited(path, head, Layout()).astype(str)
    assert frame.user.tolist() == frame.item.tolist() == [n.strip('"') for n in ids]


@pytest.mark.parametrize(
    "date", ["2024-03-01", "2024-03-01 10:20", "2024-03-01T10:20:30.5Z", "2024-03-01T10:20+02:00"]
)
def test_iso_dates_are_as_pandas_reads_them(date):
    seconds = to_frame([pa.table({"timestamp": [date]})]).timestamp.item()
    assert seconds == pd.to_datetime(date, utc=True).timestamp()


def test_a_separator_at_the_end_of_a_row_adds_no_cell_and_takes_none(tmp_path):
    assert read(tmp_path / "t", "a,b,c,\nd,e,,\n", ",") == [["c", "a"], ["", "d"]]
    assert read(tmp_path / "t", "a,b,c,\nd,e,\n", ",") == [["c", "a"], ["", "d"]]
