import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from hilbertian.encoders.ranks import mid_ranks

TIED = st.lists(st.sampled_from([-np.inf, -1.5, 0.0, 0.1, 2.0, 7.0]), max_size=12).map(np.array)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(TIED, TIED)
def test_mid_ranks_agree_with_scipy(values, others):
    np.testing.assert_array_equal(mid_ranks(values), rankdata(values) - 0.5)
    expected = [rankdata([value, *others])[0] - 1 for value in values]
    np.testing.assert_array_equal(mid_ranks(values, among=others), expected)
