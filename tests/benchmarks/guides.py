"""The commands of the guides, and the library, on `sample` data of its usual size and of ten times that."""

from contextlib import chdir

from timing import header, python, row, tightframe

from tightframe_cli.evaluation.samples import MAKERS

STATIONS, SOIL = "stations.csv readings.csv", "soil.csv soil.csv::zinc"
DISEASE = "districts.geojson districts.geojson::cases --exposure districts.geojson::population"
LIBRARY = """
import pandas, tightframe_cli
soil = pandas.read_csv("soil.csv")
tightframe_cli.denoise(soil, soil["zinc"], covariates=soil["elevation"], at=pandas.read_csv("field.csv"))
"""
JOBS = {
    "stations": {
        "`denoise`, a long CSV": f"denoise {STATIONS} -o filled.csv",
        "`denoise --errors --despike`, to Parquet": f"denoise {STATIONS} --errors --despike -o filled.parquet",
        "`validate --blocks`": f"validate {STATIONS} --blocks",
        "`plot series`": f"plot series {STATIONS} filled.csv -o series.png",
    },
    "soil": {
        "`denoise --grid 100`, to GeoTIFF": f"denoise {SOIL} --grid 100 -o zinc.tif",
        "`denoise --covariates --at`": f"denoise {SOIL} --covariates soil.csv::elevation --at field.csv -o zinc.csv",
        "the same in the library": LIBRARY,
        "`validate`": f"validate {SOIL}",
        "`plot map`": "plot map zinc.csv -o map.pdf",
    },
    "disease": {
        "`denoise --exposure --errors`, GeoJSON": f"denoise {DISEASE} --errors -o rates.geojson",
        "`validate`": f"validate {DISEASE}",
    },
    "cells": {
        "`denoise`, AnnData": "denoise cells.h5ad -o clean.h5ad",
        "`classify --suggest 10`": "classify cells.h5ad cells.h5ad::obs/label --suggest 10 -o typed.h5ad",
        "`scales`": "scales cells.h5ad",
    },
    "clouds": {
        "`denoise`, netCDF": "denoise sst.nc sst.nc::sst -o clean.nc",
        "`denoise --errors`": "denoise sst.nc sst.nc::sst --errors -o clean.nc",
    },
}


def of_guides():
    header("Sample", "Job", "Usual size", "Ten times the points")
    for sample, jobs in JOBS.items():
        usual, costs = MAKERS[sample].default, {name: [] for name in jobs}
        for n in usual, 10 * usual:
            tightframe(f"sample {sample} -n {n} -o {sample}{n}", repeats=1)
            with chdir(f"{sample}{n}"):
                for name, line in jobs.items():
                    costs[name].append((python if line is LIBRARY else tightframe)(line, repeats=1))
        for name, both in costs.items():
            row(f"{usual:,} {MAKERS[sample].points}", name, *(f"{cost.seconds:.1f} s" for cost in both))
