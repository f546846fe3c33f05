"""Tables as people and programs save them."""

import gzip

import numpy as np
import pandas as pd
import pytest
from file_support import NAN, geometry, load, refusal, save
from numpy.testing import assert_array_equal

CLEAN = """station,lon,lat,t1,t2
Brest,-4.5,48.25,11.5,-0.125
Évry,2.25,48.5,,3.0
Köln,7.0,50.75,9.25,1200.5
007,1.5,43.5,14.0,2.5
NA,3.0,45.0,12.75,NA
"""
IDS = ["Brest", "Évry", "Köln", "007", "NA"]
POINTS = [[-4.5, 48.25], [2.25, 48.5], [7, 50.75], [1.5, 43.5], [3, 45]]
VALUES = [[11.5, -0.125], [NAN, 3], [9.25, 1200.5], [14, 2.5], [12.75, NAN]]
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)


def each_line(change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(CLEAN.splitlines()))


VARIANTS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",,", ",NA,").replace(",", " ").replace(".", ","),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": each_line(lambda _, line: ",".join(f'"{c}"' for c in line.split(","))).replace(".", ","),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "continental thousands": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "spaced thousands": SEMICOLONS.replace("1200", "1\xa0200"),
    "typographic minus": CLEAN.replace("-", "−"),
    "fortran exponent": CLEAN.replace("1200.5", "1.2005D+03"),
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last line feed": CLEAN.rstrip(),
    "title": "Readings of January\n\n" + CLEAN,
    "padded titles": "Readings;;;;\nExported by;Anna;;;\n;;;;\n" + SEMICOLONS,
    "excel hint": "sep=;\n" + SEMICOLONS,
    "comments": f"# made by a logger\n{HEADER}\n# first batch\n{BODY}# end\n",
    "header as comment": "# two lines\n# " + CLEAN,
    "units": f"{HEADER}\n,deg,deg,°C,°C\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-,-,-\n{BODY}",
    "units with digits": f"{HEADER}\n(name),deg,deg,W/m2,m s-1\n{BODY}",
    "empty rows": CLEAN.replace("Köln", "\n,,,,\nKöln") + "\n\n,,,,\n",
    "capitals and spaces": " Station , LON,Lat , T1,T2 \n" + BODY.replace(",", " , "),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "other spellings of missing": CLEAN.replace(",,", ",#N/A,").replace(",NA\n", ",-\n"),
    "pandas index": each_line(lambda number, line: f"{number - 1 if number else ''},{line}"),
    "r row names": each_line(lambda number, line: f'"{number}",{line}' if number else line),
    "notes": each_line(lambda number, line: line + (',"fine, checked"' if number else ",text")),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_each_way_to_save_a_table_gives_the_same(name):
    save("s.csv", VARIANTS[name])
    for options in ({}, {"id": "station"}):
        found = load("s.csv::lon,lat", "s.csv::t*", **options)
        assert found.ids == IDS
        assert [name.lower() for name in found.names] == ["t1", "t2"]
        assert found.geometry.lonlat
        assert_array_equal(found.geometry.points, POINTS)
        assert_array_equal(found.cells, VALUES)
    assert_array_equal(load("s.csv", "s.csv").cells, VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["°C", "µg/m³", "é", "Köln"])
def test_a_few_accents_are_read_in_their_encoding(name, encoding):
    found = load(2, save("v.csv", f"{name},id\n1.5,aKöln\n2.5,b\n", encoding))
    assert (found.names, found.ids) == ([name], ["aKöln", "b"])


def test_another_encoding_is_named_by_its_option():
    save("s.csv", "station,v\nКиев,1\nОдесса,2\n", "koi8_u")
    assert load(2, "s.csv", encoding="koi8_u").ids == ["Киев", "Одесса"]
    assert "--encoding utf-8" in refusal(load, 2, "s.csv", encoding="utf-8")
    assert "--encoding klingon" in refusal(load, 2, "s.csv", encoding="klingon")


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"header": "a b c"},
        {"header": "a,b,c"},
        {"delimiter": ",", "header": "a,b,c"},
        {"header": "some\nlong words"},
    ],
)
def test_what_savetxt_writes(how):
    points = np.random.default_rng(0).normal(size=(8, 3))
    np.savetxt("p.txt", points, **how)
    assert_array_equal(geometry("p.txt").points, points)
    assert_array_equal(
        geometry("p.txt::c,a" if "a" in how.get("header", "") else "p.txt::3,1").points, points[:, [2, 0]]
    )


def test_a_file_without_a_header_is_selected_by_numbers():
    save("scan.xyz", "0.5 1 2 200\n1.5 1 3 100\n2.5 0 3 50\n")
    found = load("scan.xyz::1-3", "scan.xyz::4")
    assert_array_equal(found.geometry.points, [[0.5, 1, 2], [1.5, 1, 3], [2.5, 0, 3]])
    assert_array_equal(found.cells, [[200], [100], [50]])
    assert found.columns.flat
    assert "select by number, 1 to 4" in refusal(geometry, "scan.xyz::x")


@pytest.mark.parametrize(
    "text",
    [
        '"","x","y"\n"1",0.5,7\n"2",1.5,NA\n',
        '"";"x";"y"\n"1";0,5;7\n"2";1,5;NA\n',
        '"x" "y"\n"1" 0.5 7\n"2" 1.5 NA\n',
    ],
    ids=["write.csv", "write.csv2", "write.table"],
)
def test_tables_from_r(text):
    found = load(2, save("r.txt", text))
    assert (found.ids, found.names) == (["1", "2"], ["x", "y"])
    assert_array_equal(found.cells, [[0.5, 7], [1.5, NAN]])


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("width", [1, 3])
def test_numbers_that_pandas_writes_as_names(index, width):
    rng = np.random.default_rng(0)
    points, values = rng.normal(size=(9, 2)), rng.normal(size=(9, width))
    values[[0, 4, 8]] = NAN
    pd.DataFrame(points).to_csv("p.csv", index=index)
    pd.DataFrame(values).to_csv("v.csv", index=index)
    found = load("p.csv", "v.csv")
    assert_array_equal(found.geometry.points, points)
    assert_array_equal(found.cells, values)


@pytest.mark.parametrize("text", ["2019,2020\n1.5,2\n3,4.5\n", "place,2019,2020\nA,1.5,2\nB,3,4.5\n"])
def test_years_are_names(text):
    for rows, selector in ((2, ""), (None, ""), (2, "::20*"), (2, "::2019,2020")):
        found = load(rows, save("v.csv", text) + selector)
        assert found.names == ["2019", "2020"]
        assert_array_equal(found.cells, [[1.5, 2], [3, 4.5]])


def test_years_are_data_among_years_or_where_the_rows_demand_it():
    assert_array_equal(load(None, save("v.csv", "1990\n1985\n2003\n")).cells.ravel(), [1990, 1985, 2003])
    assert_array_equal(load(3, save("w.csv", "2000\n5.5\n7.5\n")).cells.ravel(), [2000, 5.5, 7.5])


def test_a_number_for_missing(caplog):
    save("v.csv", "v\n1.5\n-9999.0\n-9999\n")
    assert_array_equal(load(3, "v.csv", missing="-9999").cells.ravel(), [1.5, NAN, NAN])
    assert not caplog.records
    assert_array_equal(load(3, "v.csv").cells.ravel(), [1.5, NAN, NAN])
    assert "2 value(s) of -9999 count as missing; if they are data, give --keep -9999" in caplog.text
    assert_array_equal(load(3, "v.csv", keep="-9999").cells.ravel(), [1.5, -9999, -9999])


def test_a_first_row_that_is_missing_is_neither_a_comment_nor_units():
    assert_array_equal(load(None, save("a.csv", "#N/A,1.5\n2,3\n4,5\n")).cells, [[NAN, 1.5], [2, 3], [4, 5]])
    assert_array_equal(load(None, save("b.csv", "a,b\n-,-\n2,3\n4,5\n")).cells, [[NAN, NAN], [2, 3], [4, 5]])
    assert_array_equal(load(3, save("d.csv", "v,note\n-,\n3,\n5,late\n")).cells.ravel(), [NAN, 3, 5])
    assert load(None, save("c.csv", "id,v\nOslo,-\nBern,3\nGent,5\n")).ids == ["Oslo", "Bern", "Gent"]


def test_classes_that_may_be_one_are_named(caplog):
    load(4, save("a.csv", "label\nCD4+\nCD4-\nCD4\nCD4+\n"), "labels")
    assert not caplog.records
    assert len(load(4, save("b.csv", "label\noak\nOak\nelm\nelm.\n"), "labels").columns.classes) == 4
    assert "'elm' and 'elm.', 'Oak' and 'oak' count as different classes" in caplog.text


def test_a_word_for_missing():
    save("v.csv", "v\n1.5\nbdl\n2\n4\n")
    assert "v.csv, row 2, column v: 'bdl' is not a number" in refusal(load, 4, "v.csv")
    assert_array_equal(load(4, "v.csv", missing="bdl").cells.ravel(), [1.5, NAN, 2, 4])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v\n1\n\n3\n", [1, NAN, 3]),
        ("v\n1\n\n3\n", [1, 3]),
        ("v\n1\n\n3\n\n\n", [1, NAN, 3]),
        ("v\n\n2\n3\n", [NAN, 2, 3]),
        ("v\n1\n2\n\n", [1, 2, NAN]),
        ("v\n1\n2\n\n", [1, 2]),
        ("\n2\n3\n", [NAN, 2, 3]),
        ('v\n1\n""\n3\n', [1, NAN, 3]),
    ],
)
def test_a_blank_line_in_one_column_is_what_the_number_of_rows_says(text, expected):
    assert_array_equal(load(len(expected), save("v.csv", text)).cells.ravel(), expected)


def test_blank_lines_of_which_only_some_can_be_values_are_refused():
    assert "write NA" in refusal(load, 4, save("v.csv", "v\n1\n\n2\n\n3\n"))


@pytest.mark.parametrize(("delimiter", "late"), [(",", "2.5"), (";", "2,5")])
def test_a_decimal_after_many_whole_numbers(delimiter, late):
    save("v.csv", f"a{delimiter}b\n" + f"7{delimiter}3\n" * 50_000 + f"7{delimiter}{late}\n")
    assert_array_equal(load(50_001, "v.csv").cells[-2:], [[7, 3], [7, 2.5]])


def test_a_padded_id_after_many_plain_ones():
    save("v.csv", "id,v\n" + "".join(f"{number},1.5\n" for number in range(10, 1000)) + "007,2\n")
    assert load(None, "v.csv").ids[-2:] == ["999", "007"]


def test_one_column_with_decimal_commas():
    assert_array_equal(load(3, save("a.csv", "v\n1,5\n2,25\n3,5\n")).cells.ravel(), [1.5, 2.25, 3.5])
    assert_array_equal(load(3, save("b.csv", "1,5\n2,05\n7,5\n")).cells.ravel(), [1.5, 2.05, 7.5])
    assert "c.csv::1,2" in refusal(load, 3, save("c.csv", "1,5\n7,2\n3,5\n"))
    assert_array_equal(load(3, "c.csv::1,2").cells, [[1, 5], [7, 2], [3, 5]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\tb\n1,234\t5\n2,500\t6\n", "thousands separator"),
        ("a;b\n1,5;5\n2.5;6\n", "mixes decimal points and commas"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "row 2 has 2 cells"),
        ("a,b\n1.5,2\n3,4,5\n6,7\n", "line 1: the header has 2 names"),
        ("a,b\n" + "1.5,2\n" * 300 + "3,4,5\n", "row 301 has 3 cells"),
        ("a,b\n1.5,2\n3,<0.5\n", "'<0.5' is not a number"),
        ("a,b\n1.5,2 m\n3,4 m\n", "'2 m' is not a number"),
        ("a,b\n1.5,2\n3,inf\n", "row 2, column b: the value is infinite"),
        ('a,b\n1.5,2\n3,"4\n5,6\n', "quotation mark"),
        ("a,b\n", "no rows of data"),
        ("id,v\np1,bdl\np2,2.5\np3,3\np4,4\n", "row 1 (p1), column v: 'bdl' is not a number"),
        ("id,v\nOslo,#REF!\nBern,2.5\nGent,3\n", "row 1 (Oslo), column v: '#REF!' is not a number"),
        ("a,b\n5,oops\n7,2\n3,4\n", "row 1, column b: 'oops' is not a number"),
        ("v\n<0.5\n2.5\n3\n", "row 1, column v: '<0.5' is not a number"),
        ("\n\n", "no rows of data"),
    ],
)
def test_what_cannot_be_read_is_named(text, cause):
    assert cause in refusal(load, None, save("v.csv", text))


@pytest.mark.parametrize(
    "names",
    ["lon,lat", "Longitude,Latitude", "LONG,LAT", "lng,lat", "lon [°],lat [°]", "lon_dd,lat_dd", "stopLon,stopLat"],
)
def test_longitude_and_latitude_are_known_in_either_order(names):
    lon, lat = names.split(",")
    save("p.csv", f"{lat},height,{lon}\n60,5,10\n61,8,11.5\n")
    for selector in ("", f"::{lat},{lon}"):
        found = geometry("p.csv" + selector)
        assert found.lonlat
        assert_array_equal(found.points, [[10, 60], [11.5, 61]])


@pytest.mark.parametrize("name", ["id", "ID", "", "Unnamed: 0", "station_id", "index", "#", "whatever"])
def test_row_numbers_are_no_coordinate(name):
    points = np.random.default_rng(0).normal(size=(6, 2))
    save("p.csv", f"{name},a,b\n" + "".join(f"{row + 1},{a},{b}\n" for row, (a, b) in enumerate(points)))
    assert_array_equal(geometry("p.csv").points, points)


def test_a_column_that_may_be_ids_or_a_coordinate_is_asked_about():
    save("p.csv", "plot,a,b\n" + "".join(f"{code},0.5,{code / 7}\n" for code in (710, 305, 412, 99, 18, 260)))
    assert "--id plot, or --as points" in refusal(geometry, "p.csv")
    assert geometry("p.csv", id="plot").points.shape == (6, 2)
    assert geometry("p.csv", as_="points").points.shape == (6, 3)


def test_a_missing_coordinate_is_named():
    assert "p.csv, row 2 (b), column y: the coordinate is missing" in refusal(
        geometry, save("p.csv", "id,x,y\na,1,2\nb,3,\n")
    )


def test_names_with_brackets_commas_and_dollars():
    save("v.csv", 'T [°C],T [K],"cost, $",t1\n1.5,2,3,4\n5,6,7,8\n')
    assert load(2, "v.csv::T [°C]").names == ["T [°C]"]
    assert load(2, "v.csv::T [*").names == ["T [°C]", "T [K]"]
    assert load(2, "v.csv::t[0-9]").names == ["t1"]
    assert load(2, "v.csv::cost, $").names == ["cost, $"]
    assert load(2, 'v.csv::t1,"cost, $"').names == ["t1", "cost, $"]
    assert "no column 'rain'; it has T [°C], T [K]" in refusal(load, 2, "v.csv::rain")


def test_a_table_with_a_column_for_each_station():
    save("p.csv", "station,x,y\nA,0,0\nB,1,0\nC,0,1\n")
    save("v.csv", "date,C,A,B\n2024-01-01,3,1,2\n2024-01-02,6,4,\n")
    found = load("p.csv", "v.csv", transpose=True)
    assert (found.ids, found.names) == (["A", "B", "C"], ["2024-01-01", "2024-01-02"])
    assert_array_equal(found.cells, [[1, 4], [2, NAN], [3, 6]])


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("kind\nT cell\n\nB cell\nT cell\n", ["T cell", "", "B cell", "T cell"]),
        ("T cell\nNA\nB cell\nT cell\n", ["T cell", "", "B cell", "T cell"]),
        ("rare\nb\nNA\nb\n", ["rare", "b", "", "b"]),
        ("label\nType 1\nType 2\nType 1\nType 2\n", ["Type 1", "Type 2", "Type 1", "Type 2"]),
        ("label\n-1\n0\nNA\n0\n", [-1, 0, NAN, 0]),
        ("label\n01\n1\n\n01\n", ["01", "1", "", "01"]),
        ("label\nNone\nMild\n?\nNone\n", ["None", "Mild", "", "None"]),
        ("label\nTRUE\nFALSE\nNA\nTRUE\n", ["TRUE", "FALSE", "", "TRUE"]),
        ("label\n#ff0000\n#00ff00\nNA\n#ff0000\n", ["#ff0000", "#00ff00", "", "#ff0000"]),
        ("id,cluster_id\na,3\nb,\nc,3\nd,4\n", [3, NAN, 3, 4]),
        ("sep=,\nlabel\na\nb\nNA\nb\n", ["a", "b", "", "b"]),
        ("label\npré\npre\u0301\nNA\nbois\n", ["pré", "pré", "", "bois"]),
        ("a,cat\nb,dog\nc,\nd,cat\n", ["cat", "dog", "", "cat"]),
    ],
)
def test_labels(text, labels):
    assert_array_equal(load(4, save("l.csv", text), "labels").cells.ravel(), labels)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x80\x04\x95 a pickle", "pickle, which is never loaded"),
        (b"PAR1....", "Parquet"),
        (bytes(range(256)), "--encoding"),
    ],
)
def test_other_formats_are_named(content, cause):
    assert cause in refusal(load, None, save("data", content))
