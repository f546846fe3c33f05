"""The timings: `python tests/benchmarks/speed.py [PART...]`, on a machine that does nothing else.

Jobs are timed as whole processes, and peers in the same run.
"""

import argparse
import tempfile
from contextlib import chdir

import cells
import classification
import cluster
import formats
import guides
import places
import series_speed
import survey
import table1
import targets

PARTS = {
    "pygsp": targets.beside_pygsp,
    "libraries": targets.beside_libraries,
    "scaling": targets.scaling,
    "magic": cells.beside_magic,
    "cells": cells.many_cells,
    "imputer": series_speed.beside_imputer,
    "series": series_speed.growth,
    "gpboost": places.clouds,
    "grid": places.million,
    "guides": guides.of_guides,
    "classify": classification.beside_graphlearning,
    "trees": classification.of_trees,
    "reproduce": table1.beside_eigendecompositions,
    "cluster": cluster.on_workers,
    "formats": formats.of_formats,
    "shapes": survey.on_shapes,
    "commands": survey.of_commands,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    for part in parser.parse_args().parts or PARTS:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            PARTS[part]()
