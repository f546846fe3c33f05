"""Long and wide tables of stations and times, as they are read and as they come back."""

import json

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from file_support import NAN, geometry, load, refusal, save
from numpy.testing import assert_allclose, assert_array_equal

STATIONS = "station,lon,lat\nA,1.5,50\nB,2.5,51\nC,3.5,50\n"
DAY = 19_753  # 31 January 2024, in days since 1970


def long_table(times, header="station,time,temp"):
    """Station number s has the value 10 s + t at the time number t."""
    rows = [f"{name},{time},{10 * s + t}.5" for s, name in enumerate("ABC") for t, time in enumerate(times)]
    return save("long.csv", "\n".join([header, *rows]) + "\n")


def network(count=30, days=40):
    """Stations, and a long table of noisy readings with its truth. A tenth of the rows and one whole day are absent."""
    rng = np.random.default_rng(0)
    stations = pd.DataFrame({"station": rng.permutation(count) * 5 + 7005, "lon": rng.random(count), "lat": 50.0})
    stations["lat"] += rng.random(count)
    long = stations.merge(pd.DataFrame({"date": pd.date_range("2024-01-01", periods=days)}), how="cross")
    long["truth"] = 10 + 4 * long["lon"] + 3 * np.sin(long["date"].dt.dayofyear / 6)
    long["temp"] = long["truth"] + rng.normal(size=len(long))
    stations.to_csv("stations.csv", index=False)
    return long, long[(rng.random(len(long)) > 0.1) & (long["date"] != "2024-01-09")].drop(columns="truth")


@pytest.mark.parametrize(
    ("times", "names", "days"),
    [
        (["2024-01-31", "2024-02-01"], None, [0, 1]),
        (["2024/01/31", "2024/02/01"], None, [0, 1]),
        (["20240131", "20240201"], None, [0, 1]),
        (["2024013106", "2024013118"], None, [0.25, 0.75]),
        (["2024-01-31T06:00", "2024-01-31T18:00"], None, [0.25, 0.75]),
        (["2024-01-31T06:00:00Z", "2024-01-31T18:00:00Z"], None, [0.25, 0.75]),
        (
            ["2024-01-31 07:00+01:00", "2024-01-31 20:00+02:00"],
            ["2024-01-31 06:00Z", "2024-01-31 18:00Z"],
            [0.25, 0.75],
        ),
        (["2024-01-31", "2024-01-31 18:00"], ["2024-01-31 00:00:00", "2024-01-31 18:00:00"], [0, 0.75]),
        (["01.02.2024", "02.02.2024"], ["2024-02-01", "2024-02-02"], [1, 2]),
        (["2024-01", "2024-02"], None, [-30, 1]),
        *(
            (times, ["2024-01-31", "2024-02-01"], [0, 1])
            for times in (
                ["31.01.2024", "01.02.2024"],
                ["31/1/24", "1/2/24"],
                ["1/31/2024", "2/1/2024"],
                ["31-Jan-2024", "01-Feb-2024"],
                ['"Jan 31, 2024"', '"Feb 1, 2024"'],
            )
        ),
        (["1/31/2024 6:00 AM", "1/31/2024 6:00 PM"], ["2024-01-31 06:00:00", "2024-01-31 18:00:00"], [0.25, 0.75]),
    ],
)
def test_dates_in_their_usual_spellings(times, names, days):
    found = load(save("p.csv", STATIONS), long_table(times))
    assert (found.ids, found.names) == (list("ABC"), names or times)
    assert_array_equal(found.columns.times - DAY, days)
    assert_array_equal(found.cells, [[0.5, 1.5], [10.5, 11.5], [20.5, 21.5]])


@pytest.mark.parametrize(
    ("header", "times", "names"),
    [
        ("year,month,day", ["2024,1,31", "2024,2,1"], ["2024-01-31", "2024-02-01"]),
        ("Month,Year", ["12,2023", "1,2024"], ["2023-12", "2024-01"]),
        ("date,time", ["31.01.2024,06:30", "31.01.2024,18:00"], ["2024-01-31 06:30:00", "2024-01-31 18:00:00"]),
        ("date,hour", ["2024-01-31,6", "2024-01-31,18"], ["2024-01-31 06:00", "2024-01-31 18:00"]),
        ("date,year", ["2024-01-31,2024", "2024-02-01,2024"], ["2024-01-31", "2024-02-01"]),
        ("whenever", ["2024-01-31", "2024-02-01"], ["2024-01-31", "2024-02-01"]),
        ("t", ["9", "10"], ["9", "10"]),
    ],
)
def test_the_columns_that_make_the_time(header, times, names):
    assert load(save("p.csv", STATIONS), long_table(times, f"station,{header},temp")).names == names


@pytest.mark.parametrize(
    ("times", "names"),
    [
        (["2024-01-01", "2024-01-02", "2024-01-04"], ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"]),
        (["2024-01-15", "2024-02-15", "2024-04-15"], ["2024-01-15", "2024-02-15", "2024-03-15", "2024-04-15"]),
        (["2023-12-31", "2024-01-31", "2024-03-31"], ["2023-12-31", "2024-01-31", "2024-02-29", "2024-03-31"]),
        (["1990", "1995", "2005"], ["1990", "1995", "2000", "2005"]),
        (["0.1", "0.2", "0.4"], ["0.1", "0.2", "0.3", "0.4"]),
        (["0", "2", "5"], ["0", "2", "5"]),
        (["1", "2", "3", "9000"], ["1", "2", "3", "9000"]),
    ],
)
def test_a_regular_record_gets_the_times_that_it_skips(times, names):
    found = load(save("p.csv", STATIONS), long_table(times))
    assert found.names == names
    assert list(np.isnan(found.cells).all(axis=0)) == [name not in times for name in names]


@pytest.mark.parametrize(
    ("times", "header", "cause"),
    [
        (["01/02/2024", "02/02/2024"], "time", "the date 01/02/2024 is ambiguous"),
        (["13/02/2024", "02/14/2024"], "time", "is ambiguous"),
        (["24-01-13", "24-01-14"], "time", "is ambiguous"),
        (["2024-02-28", "2024-02-30"], "time", "'2024-02-30' is no time"),
        (["2024-02-27", "2024-02-28", ""], "time", "row 3 has no time"),
        (["2024-02-28", "2024-02-28"], "time", "A has two different values at 2024-02-28"),
        (["2024-01-01,2024-01-02", "2024-01-02,2024-01-03"], "start,end", "name one with --time"),
        (["1,7", "2,7"], "time,rain", "select one, as in long.csv::rain"),
        (["1", "2"], "visit", "a long table's times with --time"),
    ],
)
def test_long_tables_that_are_refused(times, header, cause):
    assert cause in refusal(load, save("p.csv", STATIONS), long_table(times, f"station,{header},temp"))


def test_the_time_option():
    long_table(["2", "1"], "station,visit,temp")
    assert_array_equal(load(save("p.csv", STATIONS), "long.csv", time="visit").cells[0], [1.5, 0.5])
    assert "no column 'round' for --time" in refusal(load, "p.csv", "long.csv", time="round")
    assert "--time has no effect" in refusal(geometry, "p.csv", time="visit")
    np.save("v.npy", np.ones(3))
    assert "for --time" in refusal(load, "p.csv", "v.npy", time="visit")


def test_a_long_table_needs_ids_on_the_other_side():
    assert "no ids to join" in refusal(load, save("p.csv", "x,y\n0,0\n0,1\n1,0\n"), long_table(["1", "2"]))


def test_a_table_of_samples_with_dates_is_not_long():
    rows = [f"{n % 5},{n % 5 * 2},2024-01-0{n % 5 + 1},{n}.5" for n in range(10)]  # two replicates at each site
    save("s.csv", "\n".join(["x,y,date,zinc", *rows]))
    assert load("s.csv", "s.csv").cells.shape == (10, 1)


def test_a_station_that_moves_is_named():
    rows = [f"{name},{x},0,{time},1" for name, x in zip("AB", (1, 2), strict=True) for time in range(5)]
    save("s.csv", "\n".join(["station,x,y,time,v", *rows, "B,2.5,0,9,1"]))
    assert "B has another x in another row" in refusal(load, "s.csv", "s.csv")


@pytest.mark.parametrize("key", ["station", "wmo"])
@pytest.mark.parametrize("time", ["date,", ",", "Tag,", ""])
def test_a_header_of_numbers_names_stations(key, time):
    codes = [7130, 7005, 7110, 7015, 7020]
    save("p.csv", f"{key},lon,lat\n" + "".join(f"{code},{n}.5,50\n" for n, code in enumerate(codes)))
    for days in (4, 5):  # as many lines as stations, with the header and without
        rows = [
            f"2024-01-0{day + 1}," * bool(time) + ",".join(f"{c}.{day + 1}" for c in sorted(codes))
            for day in range(days)
        ]
        found = load("p.csv", save("w.csv", "\n".join([time + ",".join(map(str, sorted(codes))), *rows])))
        assert found.ids == list(map(str, codes))
        assert_allclose(found.cells, np.add.outer(codes, np.arange(1, days + 1) / 10))


def test_what_a_wide_table_lacks_or_repeats(caplog):
    save("p.csv", STATIONS)
    assert_array_equal(load("p.csv", save("w.csv", "time,C,A\n2,4,2\n1,3,1\n")).cells, [[1, 2], [NAN, NAN], [3, 4]])
    assert "count as not observed: B" in caplog.text
    assert "lacks: D" in refusal(load, "p.csv", save("w.csv", "time,A,B,D\n1,1,2,3\n2,4,5,6\n"))
    assert "'a' where the other writes 'A'" in refusal(load, "p.csv", save("w.csv", "time,a,b,c\n1,1,2,3\n2,4,5,6\n"))
    assert "several rows for 1" in refusal(load, "p.csv", save("w.csv", "time,A,B,C\n1,1,2,3\n1,4,5,6\n"))


@pytest.mark.parametrize("units", [",-,-,-", "UTC,mm,mm,mm"])
def test_units_below_the_header_of_a_wide_table(units):
    found = load(save("p.csv", STATIONS), save("w.csv", f"date,A,B,C\n{units}\n2024-01-01,1,2,3\n2024-01-02,4,5,6\n"))
    assert (found.cells.tolist(), found.columns.unit) == ([[1, 4], [2, 5], [3, 6]], "mm" if "mm" in units else None)


def test_dates_in_a_header_are_times():
    found = load(save("p.csv", STATIONS), save("v.csv", "station,2024-01-31,2024-02-02\nA,1,2\nB,3,4\nC,5,6\n"))
    assert_array_equal(found.columns.times - DAY, [0, 2])


@pytest.mark.parametrize(
    ("points", "kept"),
    [
        ("stations.csv", ["date", "station", "temp"]),
        ("long.csv", ["station", "lon", "lat", "date", "temp"]),
        ("long.csv", ["date", "lat", "lon", "temp"]),
    ],
)
def test_a_long_table_comes_back_long(tool, points, kept):
    whole, readings = network()
    readings[kept].to_csv("long.csv", index=False)
    tool("denoise", points, "long.csv", "-o", "clean.csv")
    clean = pd.read_csv("clean.csv", parse_dates=["date"], float_precision="round_trip")
    assert list(clean) == kept
    both = whole.drop(columns="temp").merge(clean, validate="1:1")
    assert len(both) == len(whole) == len(clean)
    assert np.mean((both["temp"] - both["truth"])[both["date"] != "2024-01-09"] ** 2) < 0.5


def test_a_wide_table_comes_back_wide(tool):
    whole, readings = network()
    wide = readings.pivot(index="date", columns="station", values="temp")
    wide.to_csv("wide.csv")
    assert "matched by the header" in tool("denoise", "stations.csv", "wide.csv", "-o", "clean.tsv").stderr
    clean = pd.read_csv("clean.tsv", sep="\t", index_col="date", parse_dates=True).rename(columns=int)
    assert (list(clean), list(clean.index)) == (list(wide), list(wide.index))
    truth = whole.pivot(index="date", columns="station", values="truth").loc[wide.index]
    assert np.mean((clean.to_numpy() - truth.to_numpy()) ** 2) < 0.5


def test_parquet_keeps_its_types_and_a_workbook_gives_the_same(tool):
    whole, readings = network()
    readings = readings[["station", "date", "temp"]].round({"temp": 3})
    readings.to_parquet("long.parquet")
    tool("denoise", "stations.csv", "long.parquet", "-o", "clean.parquet")
    clean = pd.read_parquet("clean.parquet")
    assert list(clean.dtypes.items()) == list(readings.dtypes.items())
    assert len(whole.drop(columns="temp").merge(clean)) == len(whole)

    book = openpyxl.Workbook()
    for title, frame in {"sites": pd.read_csv("stations.csv"), "January": readings}.items():
        sheet = book.create_sheet(title)
        for row in [["Our network"], [], list(frame), *frame.astype(object).to_numpy().tolist()]:
            sheet.append(row)
    book.create_sheet("Read me").append(["Readings of January"])
    book.save("book.xlsx")
    assert "several candidates for the geometry: sites, January;" in refusal(load, "book.xlsx", "book.xlsx::January")
    found, expected = load("book.xlsx::sites/lon,lat", "book.xlsx::January"), load("stations.csv", "long.parquet")
    assert (found.ids, found.names) == (expected.ids, expected.names)
    assert_array_equal(found.cells, expected.cells)


def test_shards_merge_into_the_same_long_table_and_eval_scores_the_gaps_apart(tool):
    whole, readings = network(days=12)
    readings[["station", "date", "temp"]].to_csv("long.csv", index=False)
    whole[["station", "date", "truth"]].sample(frac=1, random_state=0).to_csv("truth.csv", index=False)
    for shard in ("0/2", "1/2"):
        tool("denoise", "stations.csv", "long.csv", "--shard", shard, "-o", f"part{shard[0]}.h5")
    for output in ("merged.csv", "merged.h5"):
        tool("merge", "part0.h5", "part1.h5", "-o", output)
    tool("denoise", "stations.csv", "long.csv", "-o", "single.csv")
    pd.testing.assert_frame_equal(pd.read_csv("merged.csv"), single := pd.read_csv("single.csv"), rtol=1e-4)
    with h5py.File("merged.h5") as file:
        assert (file["estimate"].shape, file["names"][8]) == ((30, 12), b"2024-01-09")

    errors = single.assign(date=pd.to_datetime(single["date"])).merge(whole, on=["station", "date"])
    errors = (errors["temp_x"] - errors["truth"]) ** 2
    was_given = whole.index.isin(readings.index)
    for arguments in (["merged.h5"], ["merged.csv", "--values", "long.csv"]):
        report = json.loads(tool("eval", arguments[0], "truth.csv", *arguments[1:], "--json").stdout)
        scores = [report["mse"], report["given"]["mse"], report["filled"]["mse"]]
        assert_allclose(scores, [errors.mean(), errors[was_given].mean(), errors[~was_given].mean()], rtol=1e-3)


def numbered_stations(times):
    """Six stations with the numbers 1 to 6 and names, and a wide table whose values are the stations' numbers."""
    stations = pd.DataFrame({"code": range(1, 7), "name": list("ABCDEF"), "lon": np.arange(6) / 2, "lat": 50})
    stations.to_csv("p.csv", index=False)
    return pd.DataFrame({code: code + 0.5 for code in (6, 2, 3, 1, 5, 4)}, index=range(1, times + 1))


@pytest.mark.parametrize("times", [5, 9])
@pytest.mark.parametrize("index", [False, None, "visit", "day"])
@pytest.mark.parametrize("by_name", [False, True])
def test_a_wide_table_whose_rows_are_numbered_like_the_stations(times, index, by_name):
    wide = numbered_stations(times).rename(columns=lambda code: " ABCDEF"[code] if by_name else code)
    wide.rename_axis(index or None).to_csv("w.csv", index=index is not False)
    assert_array_equal(load("p.csv", "w.csv").cells, np.tile(np.arange(1.5, 7), (times, 1)).T)


def test_a_square_table_that_fits_either_way_is_refused():
    numbered_stations(6).rename_axis("visit").to_csv("w.csv")
    assert "is square" in refusal(load, "p.csv", "w.csv")
    assert_array_equal(load("p.csv", "w.csv", time="visit").cells[:, 0], np.arange(1.5, 7))
    save("d.csv", "date,A,B\n2024-01-01,1,2\n2024-01-02,3,4\n")
    assert "is square" in refusal(load, save("q.csv", "lon,lat\n1,50\n2,51\n"), "d.csv")


def test_a_selector_may_name_the_whole_long_table():
    long_table(["1,7", "2,7"], "station,time,rain,temp")
    assert_array_equal(load(save("p.csv", STATIONS), "long.csv::station,time,temp").cells[1], [10.5, 11.5])
