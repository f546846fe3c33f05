"""GPBoost's prediction with intervals: `gpboost_job.py POINTS VALUES PLACES RESULT`.

An exponential field with a linear trend, in Vecchia's approximation with 10 neighbours.
"""

import sys

import gpboost
import numpy as np
from timing import read, write

points, values, places = (
    read(path, name) for path, name in zip(sys.argv[1:], ("points", "values", "at"), strict=False)
)
model = gpboost.GPModel(
    gp_coords=points, cov_function="matern", cov_fct_shape=0.5, gp_approx="vecchia", num_neighbors=10
)
model.fit(y=values, X=np.c_[np.ones(len(points)), points])
found = model.predict(gp_coords_pred=places, X_pred=np.c_[np.ones(len(places)), places], predict_var=True)
half_width = 1.96 * np.sqrt(found["var"])
write(sys.argv[4], estimate=found["mu"], lower=found["mu"] - half_width, upper=found["mu"] + half_width)
