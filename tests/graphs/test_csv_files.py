import csv
import io
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zerog_bench.errors import UsageError
from zerog_bench.graphs.io import csv_files
from zerog_bench.graphs.io.schemas import CLASSES, NODES
from zerog_bench.graphs.io.table_files import read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "table.csv"

    def rows(content, schema=NODES):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        columns = read_table(path, schema).columns.values()
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    return rows


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"a, b"\nNA,é',
        '\ufeffid,text\r\n007,"a, b"\r\nNA,é\r\n',
        'id,text\r007,"a, b"\rNA,é\r',
        "id;text\n007;a, b\nNA;é\n",
        "sep=;\nid;text\n007;a, b\nNA;é\n",
        "id\ttext\n007\ta, b\nNA\té\n",
        ' ID , Text\u00a0\n 007 , "a, b"\nNA\u00a0, é \n',
        '"text","id"\n"a, b","007"\n"é","NA"\n',
        ',id,notes,text,notes\n0,007,x,"a, b",\n1,NA,,é,y\n',
        'id,text\n\n,\n007,"a, b"\n  \n,,,,\nNA,é\n\n',
        'My "nodes, by id\n\nid,text\n007,"a, b"\nNA,é\n',
        "title\n" * 19 + 'id,text\n007,"a, b"\nNA,é\n',
        'id,text,,\n007,"a, b",,\nNA,é\n',
        'id,text\n007,"a, b",\nNA,é,\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == [("007", "a, b"), ("NA", "é")]


def test_a_quoted_line_break_reads_the_same_from_windows(read):
    assert read('id,text\r\n1,"a\r\n\r\nb"\r\n') == [("1", "a\n\nb")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Title\nid,title\n1,a\n", "row 2: no column 'text'.*'id', 'title'"),
        ("1,a\n2,b\n", "row 1: no column 'id' or 'text'"),
        ("title\n" * 20 + "id,text\n1,a\n", "top 20 lines"),
        ("id,text,Text \n1,a,b\n", "2 columns named 'text'"),
        ("id,text\n1,a, b\n", "row 2: 3 fields"),
        ("id,text,\n1,a,\n2,a, b\n", "row 3: 3 fields"),
        ("id,text,notes\n1,a,\n2,a, b,\n", "row 3: 4 fields"),
        ("id,text,label\n1,a broken\nline,x\n", "row 2: 2 fields"),
        ('Title\nid,text\n1,"a\nb"\n\n2\n', "row 5: 1 field,"),
        ("id,text\n1;a\n", "row 2: 1 field,"),
        ('id,text\n1,a\n2,"b\n3,c\n', "row 3: .*quote.*not closed"),
        ('id,text\n1,"a\n2,say "b" twice\n', "row 2: .*quote.*not closed"),
        ('id\ttext\n1\t"Hello" she said\n', "row 2: .*quote.*not closed"),
        ("id,text\n1,a\n\ufeffID,Text\n2,b\n", "row 3: a second header"),
        ("id,text\n1," + "a," * 20_000, "row 2: 20,002 fields"),
        ("id,text\n1,a\0b\n", "row 2: .*NUL"),
        ("id,text\n1,a\n".encode("utf-16"), "row 1: .*not UTF-8.*Save As"),
        ("id,text\n1,a\n".encode("utf-16-le"), "row 1: .*NUL.*Save As"),
        (("id,text\n" + '1,"a\nb"\n' * 30 + "2,é\n").encode("cp1252"), "row 32: .*not UTF-8"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_a_file_that_could_be_misread_is_refused_with_its_row(read, content, message):
    with pytest.raises(UsageError, match=rf"table\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        'label\n"Home, Garden"\nToys; games\n',
        'label\nHome, Garden\n"Toys; games"\n',
        "Classes\nLabel\n\nHome, Garden\nToys; games",
        'label;\nHome, Garden;\n"Toys; games";\n',
        'label\n"Home, Garden",\nToys; games,\n',
    ],
)
def test_a_single_column_keeps_the_delimiters_in_its_values(read, content):
    assert read(content, CLASSES) == [("Home, Garden",), ("Toys; games",)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label\na;Alpha\nb;Beta\n", "row 2: 2 fields"),
        ("Label\nlabel;name\na;Alpha\n", "row 2: 2 fields"),
        ("label\na\nlabel\nb\n", "row 3: a second header"),
        ("```csv\nlabel\na\nb\n```\n", "row 5: .*Markdown"),
    ],
)
def test_a_single_column_takes_nothing_else_for_a_class(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content, CLASSES)


def test_a_nearly_right_column_name_is_pointed_out(read, caplog):
    assert read("id,text,labels,year\n1,a,x,2020\n") == [("1", "a")]
    assert "'labels'" in caplog.text and "'label'" in caplog.text
    assert "year" not in caplog.text


def test_the_limit_counts_rows_with_values(read):
    schema = replace(NODES, limit=replace(NODES.limit, most=2))
    assert len(read("id,text\n1,a\n,\n\n2,b\n,\n", schema)) == 2
    with pytest.raises(UsageError, match="more than 2 rows"):
        read("id,text\n1,a\n2,b\n3,c\n", schema)


@pytest.mark.parametrize("row", ["a\n", '"a"\n'])
def test_a_file_far_past_the_limit_is_refused_before_its_end_is_read(read, row):
    with pytest.raises(UsageError, match="more than 10,000 rows"):
        read("label\n" + row * 100_000 + "\0", CLASSES)


def test_rows_stay_in_step_across_chunks(read, monkeypatch):
    monkeypatch.setattr(csv_files, "CELLS_AT_ONCE", 2)
    content = "id,text\n1,a\n" + "\n" * 9 + '2,"b\nc"\n3,d\n'
    assert read(content) == [("1", "a"), ("2", "b\nc"), ("3", "d")]
    with pytest.raises(UsageError, match="row 14: 1 field"):
        read(content + "4\n")


def test_a_long_value_is_read_and_the_csv_modules_own_limit_is_kept(read):
    limit = csv.field_size_limit()
    assert read("id,text\n1," + "a" * (limit + 1)) == [("1", "a" * (limit + 1))]
    assert csv.field_size_limit() == limit


CHARACTERS = st.sampled_from(list(',;\t"\n #\\=0')) | st.characters(categories=["L", "N", "P", "S"])
VALUES = st.text(CHARACTERS, max_size=8).map(str.strip)


@settings(max_examples=120)
@given(
    rows=st.lists(st.tuples(VALUES.filter(bool), VALUES, VALUES), max_size=5),
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "\ufeff", "\ufeffNodes, 2024\n", '5" disks\n\n']),
    order=st.permutations(range(4)),
    spell=st.sampled_from([str, str.upper, " {} ".format]),
    padding=st.integers(0, 2),
    blank_rows=st.sets(st.integers(0, 5)),
)
def test_any_values_survive_any_way_of_saving(
    read, rows, delimiter, newline, quoting, above, order, spell, padding, blank_rows
):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    for number, row in enumerate([[spell(name) for name in ("id", "text", "label")], *rows]):
        writer.writerow([[*row, "extra"][at] for at in order] + [""] * padding)
        if number in blank_rows:
            writer.writerow([""] * number)
    assert read((above + stream.getvalue()).replace("\n", newline)) == rows


@settings(max_examples=120)
@given(
    st.lists(st.sampled_from([b"a", b"b", b",", b",", b"\n", b"\r", b'"', b" ", b"\0", b"\xe9"]))
)
def test_any_body_is_refused_with_a_row_or_read_without_losing_a_letter(read, pieces):
    body = b"".join(pieces)
    try:
        rows = read(b"id,text\n" + body)
    except UsageError as error:
        assert ", row " in str(error)
    else:
        letters = [c for row in rows for value in row for c in value if c in "ab"]
        assert letters == [c for c in body.decode() if c in "ab"]
