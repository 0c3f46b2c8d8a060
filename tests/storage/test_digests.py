import hashlib
import os
import time

import pytest

from pace_storage import digests, file_digest, folder_digests
from tests.policies.support import eventually

CONTENT = bytes(range(256)) * 5000
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def weights(tmp_path):
    (path := tmp_path / "weights").write_bytes(CONTENT)
    return path


def test_a_large_file_is_read_once(weights, tmp_path, large_reads):
    assert [file_digest(weights, tmp_path) for _ in range(3)] == [DIGEST] * 3
    assert large_reads == [weights]


def test_a_write_is_noticed_even_with_the_old_size_and_date(weights, tmp_path, large_reads):
    before = weights.stat()
    file_digest(weights, tmp_path)
    assert eventually(lambda: time.time() > before.st_ctime + 0.05)  # the file system's clock has ticked
    weights.write_bytes(CONTENT[::-1])
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file_digest(weights, tmp_path) == hashlib.sha256(CONTENT[::-1]).hexdigest()


def test_a_file_that_may_still_be_being_written_is_not_remembered(weights, tmp_path, large_reads, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_SECONDS", 3600)
    assert file_digest(weights, tmp_path) == file_digest(weights, tmp_path)
    assert len(large_reads) == 2


@pytest.mark.parametrize("note", [b"", DIGEST[:10].encode(), b"\xff" * 64])
def test_a_damaged_note_is_replaced(weights, tmp_path, large_reads, note):
    file_digest(weights, tmp_path)
    next((tmp_path / "digests").iterdir()).write_bytes(note)
    assert file_digest(weights, tmp_path) == file_digest(weights, tmp_path) == DIGEST
    assert len(large_reads) == 2


def test_a_cache_that_cannot_be_written_costs_only_time(weights, large_reads):
    assert file_digest(weights, weights / "not a folder") == DIGEST


def test_a_folder_is_hashed_through_links_without_its_hidden_and_skipped_parts(weights, tmp_path):
    folder = tmp_path / "model"
    for name in ("deep/er/file", ".git/HEAD", ".hidden", "runs/log"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(CONTENT)
    (folder / "linked").symlink_to(weights)
    (folder / "deep" / "loop").symlink_to(folder)
    assert folder_digests(folder, None, skip=(folder / "runs",)) == {"deep/er/file": DIGEST, "linked": DIGEST}


def test_a_folder_with_too_many_files_is_refused(weights, tmp_path):
    with pytest.raises(ValueError, match="more than the limit"):
        folder_digests(tmp_path, None, limit=0)
