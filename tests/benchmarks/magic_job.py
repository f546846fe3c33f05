"""The cells job in magic-impute 3.0, as its tutorial runs it: `python magic_job.py CELLS RESULT`.

Its pin on pandas is old: `pip install --no-deps magic-impute graphtools scprep tasklogger future deprecated wrapt
decorator`, beside the `bench` extra.
"""

import sys

import anndata
import magic
import numpy as np
import scipy.sparse as sp


def main(cells_path, result_path):
    data = anndata.read_h5ad(cells_path)
    depth = np.asarray(data.X.sum(axis=1)).ravel()
    roots = (sp.diags(np.median(depth) / depth) @ data.X).sqrt()
    data.layers["magic"] = magic.MAGIC(verbose=0).fit_transform(roots).astype(np.float32)
    data.write_h5ad(result_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
