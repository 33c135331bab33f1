import warnings

import pytest

from hilbertian.cache.notes import recording_warnings


def test_every_warning_is_shown_and_those_to_users_are_noted():
    with pytest.warns(Warning) as shown, recording_warnings() as notes:  # noqa: PT030, PT031
        warnings.warn("for you", stacklevel=1)
        warnings.warn("overflow", RuntimeWarning, stacklevel=1)
    assert notes == ["for you"]
    assert [each.category for each in shown] == [UserWarning, RuntimeWarning]
