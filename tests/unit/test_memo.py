from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from workflows.memo import Memo


def test_reads_of_different_keys_do_not_wait_for_each_other():
    memo, both_reading = Memo(), Barrier(2, timeout=30)

    def read(key):
        both_reading.wait()
        return key * 2

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda key: memo.get(key, lambda: read(key)), [1, 2])) == [2, 4]


def test_a_batch_reads_only_what_is_unknown():
    memo, asked = Memo(), []

    def read(keys):
        asked.append(list(keys))
        return {key: -key for key in keys}

    memo.get_many([1, 2, 2], read)
    assert memo.get_many([2, 3], read) == {2: -2, 3: -3}
    assert (asked, memo.hits) == ([[1, 2], [3]], 2)
