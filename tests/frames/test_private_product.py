"""`operators/recurrence.py` calls SciPy's private sparse products. This fails first if SciPy changes them."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import tightframe_cli

CHANGED = "SciPy's private sparse product has changed; adapt tightframe_cli/operators/recurrence.py"


@pytest.mark.parametrize(("name", "columns"), [("csr_matvec", 1), ("csr_matvecs", 3), ("csc_matvecs", 3)])
def test_the_product_still_adds_in_place(name, columns):
    matrix = sp.random_array((6, 6), density=0.5, format=name[:3], dtype=np.float32, rng=0)
    vectors, out = np.arange(6 * columns, dtype=np.float32).reshape(6, -1), np.ones((6, columns), np.float32)
    shape = (6, 6) if name == "csr_matvec" else (6, 6, columns)
    try:
        getattr(sp._sparsetools, name)(*shape, matrix.indptr, matrix.indices, matrix.data, vectors, out)
    except (AttributeError, TypeError, ValueError) as error:
        pytest.fail(f"{CHANGED}: {error}")
    np.testing.assert_allclose(out, 1 + matrix @ vectors, rtol=1e-6, err_msg=CHANGED)


def test_only_one_file_calls_it():
    source = Path(tightframe_cli.__file__).parent
    assert [file.name for file in source.rglob("*.py") if "_sparsetools" in file.read_text()] == ["recurrence.py"]
