"""However the values' rows and a wide table's columns are ordered, each id gets its own values."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.io
from file_support import load, refusal, save, save_hdf5
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

COUNT, DAYS = 7, ["2024-01-30", "2024-01-31", "2024-02-01"]
IDS = {
    "words": ["Oslo", "Köln", "NA", "a b", "007", "7", "#x"],
    "codes": [7130, 7005, 7110, 7015, 7020, 7999, 7001],
    "from 0": list(range(COUNT)),
    "from 1": list(range(1, COUNT + 1)),
}
VALUES = np.arange(COUNT * 3).reshape(COUNT, 3) + 0.25


def as_arrays(table):
    return {"ids": np.array([str(name).encode() for name in table.index]), "values": table.to_numpy()}


def as_long(table):
    long = table.rename_axis(columns="date").stack().rename("temp").reset_index()
    return long.iloc[np.argsort(np.arange(len(long)) * 5 % len(long))]


def as_wide(table):
    return table.T.rename_axis("date").iloc[np.argsort(table.iloc[:3, 0])]


def to_records(table, name):
    records = np.rec.fromarrays([as_arrays(table)["ids"], *table.to_numpy().T], names=["station", *DAYS])
    save_hdf5(name, values=records)


def to_matlab(table, name):
    scipy.io.savemat(name, {"ids": np.array(list(map(str, table.index)), object)[:, None], "values": table.to_numpy()})


def to_pandas(table, name):
    with warnings.catch_warnings(action="ignore"):
        table.to_hdf(name, key="values", mode="w")


WRITERS = {
    "plain.csv": pd.DataFrame.to_csv,
    "last.csv": lambda table, name: table.assign(station=table.index).to_csv(name, index=False, sep=";", decimal=","),
    "renamed.csv": lambda table, name: table.rename_axis("whatever").to_csv(name),
    "long.csv": lambda table, name: as_long(table).to_csv(name, index=False),
    "wide.csv": lambda table, name: as_wide(table).to_csv(name),
    "plain.parquet": pd.DataFrame.to_parquet,
    "long.parquet": lambda table, name: as_long(table).to_parquet(name),
    "wide.parquet": lambda table, name: as_wide(table).rename(columns=str).to_parquet(name),
    "plain.xlsx": pd.DataFrame.to_excel,
    "wide.xlsx": lambda table, name: as_wide(table).to_excel(name),
    "arrays.h5": lambda table, name: save_hdf5(name, **as_arrays(table)),
    "records.h5": to_records,
    "pandas.h5": to_pandas,
    "arrays.npz": lambda table, name: np.savez(name, **as_arrays(table)),
    "arrays.mat": to_matlab,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=12, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(order=st.permutations(range(COUNT)), kind=st.sampled_from(list(IDS)), has_edges=st.booleans())
def test_each_id_gets_its_own_values(name, order, kind, has_edges):
    ids = pd.Index(IDS[kind], name="station")
    if has_edges:
        pd.DataFrame({"source": ids[:-1], "target": ids[1:]}).to_csv("geometry.csv", index=False)
    else:
        pd.DataFrame({"x": np.arange(COUNT) + 0.5, "y": 0.5}, ids).to_csv("geometry.csv")
    WRITERS[name](pd.DataFrame(VALUES, ids, DAYS).iloc[order], name)
    found = load("geometry.csv", name)
    by_id = dict(zip(found.geometry.rows.ids, found.cells[found.positions], strict=True))
    assert_array_equal([by_id[str(key)] for key in ids], VALUES)


@pytest.mark.parametrize("name", ["v.npy", "v.mtx", "v.txt"])
def test_a_format_without_ids_cannot_be_joined(name):
    {"v.npy": np.save, "v.mtx": scipy.io.mmwrite, "v.txt": np.savetxt}[name](name, VALUES[:3])
    assert f"{name} has no ids" in refusal(load, save("p.csv", "id,x,y\na,0,0\nb,0,1\nc,1,0\n"), name, id="id")
