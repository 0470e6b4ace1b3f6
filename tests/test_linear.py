import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from nlilab.auditing import linear


def test_a_fit_that_runs_out_of_passes_prints_no_warning():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(60, 20)) * np.logspace(0, 2, 20)
    labels = random.integers(0, 3, 60)
    is_training = np.arange(60) < 50
    with pytest.warns(ConvergenceWarning):
        expected = linear._fitted(inputs, labels, is_training)

    with warnings.catch_warnings(action="error"):
        assert np.array_equal(linear.held_out(inputs, labels, is_training), expected)
        assert not np.isnan(linear.out_of_fold(inputs, labels, groups=np.arange(60))).any()
