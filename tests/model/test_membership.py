"""A model knows its training samples again, and no others."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from hilbertian.model.membership import BloomFilter, Membership
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.text.words import count_words


def table(values, signed=False):
    ids, bins = (
        [f"{name}{n}" for n in range(size)] for name, size in zip("sb", values.shape, strict=True)
    )
    return Samples(csr_array(values.astype(float)), ids, bins, ReadPlan("table", signed=signed))


def test_a_filter_has_its_keys_and_no_other():
    keys = np.arange(200_000, dtype=np.uint64)
    found = BloomFilter.of(keys[:5000]).holds_any(keys[:, None])
    assert found.tolist() == (keys < 5000).tolist()


def test_fresh_draws_from_one_profile_are_new_and_the_filter_is_reproducible():
    counts = np.random.default_rng(0).multinomial(10_000, np.full(20, 0.05), 20_000)
    training = table(counts[:2000])
    membership = Membership.of(training)
    found = membership.recognises(table(counts), training.bins)
    assert np.flatnonzero(found).tolist() == list(range(2000))
    assert (Membership.of(table(counts[:2000][::-1])).rare.bits == membership.rare.bits).all()


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_numbers_are_known_in_single_precision_but_not_when_doubled(unit):
    numbers = unit * np.random.default_rng(0).normal(size=(50, 6))
    numbers[::7, 2] = np.nan
    training = table(numbers, signed=True)
    new = table(np.vstack([numbers.astype(np.float32), 2 * numbers, -numbers]), signed=True)
    found = Membership.of(training).recognises(new, training.bins)
    assert np.flatnonzero(found).tolist() == list(range(50))


def test_bins_that_the_training_table_lacked_hide_no_sample():
    counts = np.random.default_rng(0).poisson(50, (40, 30))
    training = table(counts[:20, :25])
    found = Membership.of(training).recognises(table(counts), training.bins)
    assert np.flatnonzero(found).tolist() == list(range(20))


def test_a_common_review_counts_only_among_training_samples():
    def reviews(*texts):
        plan = ReadPlan("texts", token_pattern=r"\w+")
        return count_words([(str(row), text) for row, text in enumerate(texts)], plan)

    training = reviews(*["ok"] * 5, "the lid broke", "works as promised")
    membership = Membership.of(training)
    new = reviews("ok", "the lid broke", "came late", "the lid broke twice")
    found = membership.recognises(new.reindex_bins(training.bins), training.bins)
    assert found.tolist() == [False, True, False, False]
    assert membership.recognises(training, training.bins).all()
