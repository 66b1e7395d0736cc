"""Resuming and merging."""

import numpy as np
import pytest

from likespec.errors import InputError
from likespec.execution.campaign import Campaign, Request

HEADER = b'{"format": "likespec-toys", "version": 1, "identity": "model", "seed": 7}\n'
RECORD = b'{"key": "a", "block": 0, "size": 2, "shape": [1, 2], "data": "AAAAAAAA8D8AAAAAAADwfw=="}\n'


def campaign(identity="model", **options):
    return Campaign(workers=1, identity=lambda: identity, **options)


def awkward(stream, size):
    toys = stream.normal(size=(size, 3)).T
    toys[:, 0] = np.nan, -np.inf, -0.0
    return toys


def never(stream, size):
    pytest.fail("this block is stored")


def drawn(*counts, job=awkward, **options):
    with campaign(**options) as run:
        for count in counts:
            run.draw([Request("a", job, count, 10)])
    return run.toys("a")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.toys"


def test_version_1_reads_as_documented(path):
    path.write_bytes(HEADER + RECORD)
    assert drawn(2, job=never, checkpoint=path).tolist() == [[1.0, np.inf]]


def test_a_resumed_search_replays_each_round_bit_for_bit(path):
    drawn(15, 50, seed=3, checkpoint=path)
    with campaign(checkpoint=path) as run:
        assert (run.seed, run.keys, run.toys("a")) == (3, [], None)
        for count in (15, 50):
            run.draw([Request("a", never, count, 10)])
            assert run.toys("a").tobytes() == drawn(count, seed=3).tobytes()


@pytest.mark.parametrize("lost", [1, 30, 700])
def test_a_torn_record_is_drawn_again(path, lost):
    whole = drawn(60, seed=3, checkpoint=path)
    path.write_bytes(path.read_bytes()[:-lost])
    np.testing.assert_array_equal(drawn(60, checkpoint=path), whole)
    np.testing.assert_array_equal(drawn(60, job=never, checkpoint=path), whole)


def test_an_empty_file_is_a_new_checkpoint(path):
    path.touch()
    campaign(seed=7, checkpoint=path).close()
    assert path.read_bytes() == HEADER


@pytest.mark.parametrize(
    ("content", "options", "fault"),
    [
        (HEADER + RECORD[:20], {"identity": "other"}, "another model"),
        (HEADER + RECORD[:20], {"seed": 8}, "seed 7, not 8"),
        (HEADER.replace(b": 1,", b": 2,"), {}, "later release"),
        (HEADER.replace(b"7", b"null"), {}, "seed is damaged"),
        (HEADER + RECORD.replace(b"[1, 2]", b"[2, 2]") + RECORD, {}, "line 2"),
        (HEADER + RECORD + b"[]\n", {}, "line 3"),
        (b'{"likespec": "1"}\n', {}, "not a likespec checkpoint"),
        (b"notes", {}, "not a likespec checkpoint"),
        (b"\x1f\x8b\xff\n", {}, "not a likespec checkpoint"),
    ],
)
def test_a_refused_file_is_untouched(path, content, options, fault):
    path.write_bytes(content)
    with pytest.raises(InputError, match=fault):
        campaign(checkpoint=path, **options)
    assert path.read_bytes() == content


def test_unusable_paths_are_named(tmp_path, path):
    with pytest.raises(InputError, match="not a regular file"):
        campaign(checkpoint=tmp_path)
    with pytest.raises(InputError, match="cannot write"):
        campaign(checkpoint=path / "below")
    with pytest.raises(InputError, match="cannot read"):
        campaign(merge=[tmp_path / "missing"], checkpoint=path)
    assert not path.exists()


def test_a_live_runs_checkpoint_can_be_merged_but_not_written(path):
    with campaign(seed=7, checkpoint=path):
        with pytest.raises(InputError, match="another run is writing"):
            campaign(checkpoint=path)
        assert campaign(merge=[path]).merged_seeds == [7]
    assert path.read_bytes() == HEADER


def test_merged_toys_follow_the_own_in_order_of_seed(tmp_path):
    files = [tmp_path / "x", tmp_path / "y"]
    later = drawn(15, 18, seed=9, checkpoint=files[0])  # Its second block is stored at two sizes.
    earlier = drawn(40, seed=4, checkpoint=files[1])
    expected = np.hstack([drawn(5, seed=6), earlier, later])
    for order in (files, files[::-1]):
        np.testing.assert_array_equal(drawn(5, seed=6, merge=order), expected)
    with campaign(merge=files) as run:
        assert (run.merged_seeds, run.keys, run.count("a")) == ([4, 9], ["a"], 0)
        np.testing.assert_array_equal(run.toys("a"), expected[:, 5:])


@pytest.mark.parametrize(
    ("times", "options", "fault"),
    [(2, {}, "both have seed 7"), (1, {"seed": 7}, "count twice"), (1, {"identity": "x"}, "another model")],
)
def test_merging_refuses(path, times, options, fault):
    path.write_bytes(HEADER + RECORD)
    with pytest.raises(InputError, match=fault):
        campaign(merge=[path] * times, **options)


def test_a_run_cannot_merge_its_own_checkpoint(path):
    path.write_bytes(HEADER + RECORD)
    with pytest.raises(InputError, match="count twice"):
        campaign(merge=[path], checkpoint=path)


def test_a_drawn_seed_avoids_the_merged(path, monkeypatch):
    path.write_bytes(HEADER)
    draws = iter([b"\x07", b"\x08"])
    with monkeypatch.context() as patch:
        patch.setattr("os.urandom", lambda size: next(draws))
        assert campaign(merge=[path]).seed == 8
