from hypothesis import given
from hypothesis import strategies as st

from hilbertian.shares import joining, share_of, shared


@given(st.lists(st.integers(), max_size=9), st.integers(1, 4), st.integers(1, 4))
def test_shares_do_each_task_once_and_the_whole_none(numbers, first, second):
    worked, stored = [], {}

    def doubled(tasks):
        for task in tasks:
            worked.append(task)
            yield 2 * task

    def whole():
        return list(shared(doubled, [*shared(doubled, iter(numbers)), 1]))

    expected, tasks = whole(), sorted(worked)
    worked.clear()
    for loop, count in enumerate((first, second)):
        stored[loop] = [share_of(whole, stored.get, loop, n, count) for n in range(count)]
    with joining(stored.get):
        assert whole() == expected == [*(4 * number for number in numbers), 2]
    assert sorted(worked) == tasks


def test_a_loop_that_no_job_has_shared_is_run_and_one_that_never_comes_is_empty():
    def whole():
        return list(shared(reversed, "ab"))

    with joining(lambda loop: []):
        assert whole() == ["b", "a"]
    assert share_of(whole, lambda loop: [], 1, 0, 2) == []
