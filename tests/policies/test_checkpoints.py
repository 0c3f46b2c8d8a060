import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants, file_download

from policies import hub as downloads
from policies.base import PolicyError
from policies.hub import SPARE_BYTES
from policies.lerobot.checkpoints import LeRobotCheckpoints
from policies.pi05.checkpoints import Pi05Checkpoints
from runners.config.parsing import parse
from runners.plan import checks
from tests.policies.support import PATIENCE, REACHING, eventually, lay_out_checkpoint, lay_out_lerobot, norm_stats

REPO = "lab/pi05"
WEIGHT_BYTES = 300_000


@pytest.fixture
def release(tmp_path):
    """Two tasks whose files have the same names and sizes."""
    folder = tmp_path / "release"
    for seed, task in enumerate(("click_bell", "place_shoe")):
        lay_out_checkpoint(folder / task, np.random.default_rng(seed).bytes(WEIGHT_BYTES))
        (folder / task / "params" / "_METADATA").write_text("a small file, which the Hub keeps in Git")
    (folder / "tokenizer.model").write_bytes(b"pieces")
    return folder


class HubHandler(BaseHTTPRequestHandler):
    """Serves a folder as the Hub serves a repository, with the weights in LFS."""

    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        files = {
            file.relative_to(hub.folder).as_posix(): file.read_bytes()
            for file in sorted(hub.folder.rglob("*"))
            if file.is_file()
        }
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        name = path.removeprefix(f"/{REPO}/resolve/{commit}/")
        if hub.failure:
            self.reply(hub.failure)
        elif path == f"/api/models/{REPO}/tree/{commit}":
            self.reply(200, json.dumps([self.tree_entry(**self.sibling(*file)) for file in files.items()]).encode())
        elif path in (f"/api/models/{REPO}{revision}" for revision in ("", "/revision/v1", f"/revision/{commit}")):
            siblings = [self.sibling(*file) for file in files.items()]
            self.reply(200, json.dumps({"id": REPO, "sha": commit, "siblings": siblings}).encode())
        elif name in files:
            sibling = self.sibling(name, files[name])
            etag = sibling["lfs"]["sha256"] if "lfs" in sibling else sibling["blobId"]
            hub.downloads += [name] * (self.command == "GET")
            content = hub.in_transit(name, files[name]) if self.command == "GET" else files[name]
            self.reply(200, content, {"ETag": f'"{etag}"', "X-Repo-Commit": commit})
        else:
            self.reply(404)

    do_HEAD = do_GET

    def sibling(self, name, content):
        blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
        lfs = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest(), "pointerSize": 130}
        entry = {"rfilename": name, "size": len(content), "blobId": blob}
        return entry | {"lfs": lfs} if "params/d/" in name or name.endswith("model.safetensors") else entry

    def tree_entry(self, rfilename, size, blobId, lfs=None):
        return {
            "type": "file",
            "path": rfilename,
            "size": size,
            "oid": blobId,
            "lfs": lfs and lfs | {"oid": lfs["sha256"]},
        }

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for header in (dict(headers) | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def loopback_only(look_up, host, *arguments, **options):
    if host != "127.0.0.1":
        pytest.fail(f"a request for {host} would have left the mock")
    return look_up(host, *arguments, **options)


@pytest.fixture
def hub(release, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.folder, server.downloads, server.failure = release, [], None
        server.in_transit = lambda name, content: content
        server.endpoint = endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        # Downloads take their address from this template, which was filled in on import. Older versions copy it.
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        for module in constants, file_download:
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        monkeypatch.setattr(socket, "getaddrinfo", partial(loopback_only, socket.getaddrinfo))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["folder", "hub"])
def open_source(request, release, hub, tmp_path):
    """Open a folder directly, or through the Hub."""

    def open_source(folder=release):
        hub.folder = folder
        return Pi05Checkpoints(REPO if request.param == "hub" else str(folder), tmp_path / "cache")

    return open_source


def as_served(folder, cache_dir=None):
    """How a server describes the one checkpoint that it is given."""
    return Pi05Checkpoints(folder, cache_dir).describe("")


def leave_free(monkeypatch, count):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=count))


def test_a_task_is_fetched_with_the_shared_tokenizer_beside_it(open_source, release):
    folder = open_source().fetch("place_shoe")
    for name in ("params/d/0", "assets/robotwin/norm_stats.json"):
        assert (folder / name).read_bytes() == (release / "place_shoe" / name).read_bytes()
    assert (folder.parent / "tokenizer.model").read_bytes() == b"pieces"


def test_terms_of_use_come_with_a_checkpoint_and_are_no_part_of_its_identity(open_source, release):
    before = open_source().describe("click_bell")
    for name in "TERMS.md", "NOTICE":
        (release / name).write_text(name)
    folder = open_source().fetch("click_bell")
    assert [(folder.parent / name).read_text() for name in ("TERMS.md", "NOTICE")] == ["TERMS.md", "NOTICE"]
    assert [path.name for path in open_source().terms_of_use()] == ["TERMS.md", "NOTICE"]
    assert open_source().describe("click_bell") == before


def test_a_lone_checkpoint_serves_every_task(open_source, release):
    checkpoints = open_source(release / "click_bell")
    checkpoints.check(["lift_pot", "place_shoe"])
    assert checkpoints.fetch("lift_pot") == checkpoints.fetch("place_shoe")
    assert (checkpoints.fetch("lift_pot") / "params/d/0").is_file()


def test_an_unknown_task_is_answered_with_the_known_ones(open_source):
    with pytest.raises(PolicyError, match=r"no checkpoint for lift_pot.*It has: click_bell, place_shoe"):
        open_source().check(["click_bell", "lift_pot"])


@pytest.mark.parametrize(("name", "reason"), [("params", "params/"), ("assets", "no norm stats")])
def test_a_missing_file_is_found_before_any_weights_are_downloaded(open_source, release, hub, name, reason):
    shutil.rmtree(release / "place_shoe" / name)
    open_source().check(["click_bell"])
    with pytest.raises(PolicyError, match=reason):
        open_source().check(["click_bell", "place_shoe"])
    assert not any("params/" in name for name in hub.downloads)


def test_digests_follow_content_and_not_location(open_source, release, hub, tmp_path):
    bell, shoe = (open_source().describe(task) for task in ("click_bell", "place_shoe"))
    assert bell["weights"] != shoe["weights"] and bell["norm_stats"] == shoe["norm_stats"]

    copy = shutil.copytree(release, tmp_path / "copy", copy_function=shutil.copyfile)
    assert open_source(copy).describe("click_bell") == json.loads(json.dumps(bell))
    (copy / "click_bell/assets/robotwin/norm_stats.json").write_text(norm_stats(reach=0.3))
    changed = open_source(copy).describe("click_bell")
    assert [key for key in bell if bell[key] != changed[key]] == ["norm_stats"]
    assert not any("params/d/" in name for name in hub.downloads)


def test_the_same_weights_are_described_alike_by_hub_id_by_folder_and_once_downloaded(hub, release, tmp_path):
    (release / "click_bell/params/.DS_Store").write_text("left by a file browser")
    remote = Pi05Checkpoints(REPO, tmp_path)
    assert remote.describe("click_bell") == Pi05Checkpoints(str(release), tmp_path).describe("click_bell")
    assert remote.describe("click_bell") == as_served(remote.fetch("click_bell"))


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 14] ^= 1
    path.write_bytes(content)


def test_one_bit_of_the_weights_changes_the_description(open_source, release):
    before = open_source().describe("click_bell")
    flip_a_bit(release / "click_bell/params/d/0")
    assert open_source().describe("click_bell")["weights"] != before["weights"]


def test_a_rerun_and_the_server_do_not_read_the_weights_again(release, tmp_path, large_reads):
    for _ in range(2):
        Pi05Checkpoints(str(release), tmp_path).describe("click_bell")
    as_served(release / "click_bell", tmp_path)
    assert large_reads == [release / "click_bell/params/d/0"]


def test_a_download_is_hashed_once(hub, tmp_path, large_reads):
    for _ in range(2):
        checkpoints = Pi05Checkpoints(REPO, tmp_path)
        assert as_served(checkpoints.fetch("click_bell"), tmp_path) == checkpoints.describe("click_bell")
    assert len(large_reads) == 1


@pytest.mark.parametrize("new_commit", [False, True])
@pytest.mark.parametrize("damage", [flip_a_bit, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("name", ["params/d/0", "assets/robotwin/norm_stats.json"])
def test_a_damaged_download_is_fetched_again(hub, release, tmp_path, name, damage, new_commit):
    path = Pi05Checkpoints(REPO, tmp_path).fetch("click_bell") / name
    assert eventually(lambda: time.time() > path.stat().st_ctime + 0.05)  # the file system's clock has ticked
    damage(path)
    if new_commit:
        (release / "README.md").write_text("a new commit")
    checkpoints = Pi05Checkpoints(REPO, tmp_path)
    assert checkpoints.describe("click_bell") == as_served(release / "click_bell")
    assert (checkpoints.fetch("click_bell") / name).read_bytes() == (release / "click_bell" / name).read_bytes()


@pytest.mark.parametrize("source", ["", "nowhere", "./no/where", "/no/where", "lab/typo", f"{REPO}@v2"])
def test_an_unknown_source_is_refused(hub, source, tmp_path):
    with pytest.raises(PolicyError, match="neither a folder nor a Hub"):
        Pi05Checkpoints(source, tmp_path).check(["click_bell"])


def test_only_the_task_is_downloaded_and_only_once(hub, release, tmp_path):
    Pi05Checkpoints(f"{REPO}@v1", tmp_path).fetch("click_bell")
    (release / "README.md").write_text("a new commit")
    assert (Pi05Checkpoints(REPO, tmp_path).fetch("click_bell") / "params/d/0").is_file()
    own = ["assets/robotwin/norm_stats.json", "params/_METADATA", "params/d/0"]
    assert sorted(hub.downloads) == [*(f"click_bell/{name}" for name in own), "tokenizer.model"]


def test_only_what_is_still_to_download_must_fit(hub, tmp_path, monkeypatch):
    checkpoints, both = Pi05Checkpoints(REPO, tmp_path), ["click_bell", "place_shoe"]
    leave_free(monkeypatch, SPARE_BYTES + 1.5 * WEIGHT_BYTES)
    with pytest.raises(PolicyError, match="GB free"):
        checkpoints.check_space(both)
    checkpoints.fetch("click_bell")
    checkpoints.check_space(both)

    leave_free(monkeypatch, 0)
    checkpoints.fetch("click_bell")
    with pytest.raises(PolicyError, match="GB free"):
        checkpoints.fetch("place_shoe")
    assert "place_shoe/params/d/0" not in hub.downloads


def test_earlier_downloads_outlast_the_hub(hub, tmp_path):
    online = Pi05Checkpoints(REPO, tmp_path)
    folder = online.fetch("click_bell")
    hub.failure = 400

    offline = Pi05Checkpoints(REPO, tmp_path)
    assert offline.fetch("click_bell") == folder
    assert offline.describe("click_bell") == online.describe("click_bell")
    with pytest.raises(ConnectionError, match="Could not download place_shoe/"):
        offline.fetch("place_shoe")
    with pytest.raises(PolicyError, match="could not be asked"):
        Pi05Checkpoints(REPO, tmp_path / "empty").check(["click_bell"])


@pytest.mark.parametrize("within", ["", "pretrained_model", "click_bell", "click_bell/pretrained_model"])
def test_a_lerobot_checkpoint_is_the_same_from_the_hub_and_its_weights_come_last(hub, tmp_path, within):
    hub.folder = tmp_path / "run"
    lay_out_lerobot(hub.folder / within)
    (hub.folder / within / "optimizer.pt").write_text("not needed")
    local, remote = (LeRobotCheckpoints(source, tmp_path / "cache") for source in (str(hub.folder), REPO))
    assert remote.describe("click_bell") == local.describe("click_bell")
    assert not any("model.safetensors" in name for name in hub.downloads)
    assert (remote.fetch("click_bell") / "model.safetensors").read_bytes() == b"weights"
    assert len(hub.downloads) == 5


def test_wrong_bytes_of_the_right_size_are_fetched_again_and_never_kept(hub, release, tmp_path):
    name, right = "click_bell/params/d/0", (release / "click_bell/params/d/0").read_bytes()
    hub.in_transit = lambda sent, content: content[::-1] if sent == name else content
    with pytest.raises(ConnectionError, match="damaged twice"):
        Pi05Checkpoints(REPO, tmp_path / "cache").fetch("click_bell")
    assert not any(path.stat().st_size == WEIGHT_BYTES for path in (tmp_path / "cache").rglob("*"))
    hub.in_transit = lambda sent, content: content[::-1] if hub.downloads.count(name) == 3 else content
    assert (Pi05Checkpoints(REPO, tmp_path / "cache").fetch("click_bell") / "params/d/0").read_bytes() == right


IN_MANY_THREADS = """
import socket, sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from policies.pi05.checkpoints import Pi05Checkpoints
from tests.policies.test_checkpoints import REPO, loopback_only

socket.getaddrinfo = partial(loopback_only, socket.getaddrinfo)
sys.setswitchinterval(1e-5)
cache, method, *tasks = sys.argv[1:]
with ThreadPoolExecutor(16) as threads:
    print(len(list(threads.map(getattr(Pi05Checkpoints(REPO, cache), method), tasks))))
"""


def in_another_process(hub, *arguments):
    settings = {"HF_ENDPOINT": hub.endpoint, "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    command = [sys.executable, "-c", IN_MANY_THREADS, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True)


def test_many_tasks_are_described_at_once(hub, release, tmp_path):
    tasks = [f"task_{number}" for number in range(32)]
    for number, task in enumerate(tasks):
        lay_out_checkpoint(release / task, reach=1 + number / 100)
    with in_another_process(hub, tmp_path / "cache", "describe", *tasks) as process:
        try:
            assert process.communicate(timeout=2 * PATIENCE)[0] == "32\n"
        finally:
            process.kill()


def test_servers_that_fetch_one_task_at_once_download_it_once(hub, tmp_path):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: Pi05Checkpoints(REPO, tmp_path).fetch("click_bell"), range(4)))
    assert len(hub.downloads) == len(set(hub.downloads))


@pytest.fixture
def stalling(hub):
    """The Hub stops answering when asked for `click_bell`'s weights, until the test is over."""
    over = threading.Event()
    hub.in_transit = lambda name, content: (name == "click_bell/params/d/0" and over.wait(PATIENCE), content)[1]
    yield hub
    over.set()


def test_a_download_that_stalls_ends_at_its_deadline(stalling, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "GRACE_SECONDS", 1)
    with pytest.raises(ConnectionError, match="did not arrive in 1 s"):
        Pi05Checkpoints(REPO, tmp_path).fetch("click_bell")


def test_what_a_killed_download_left_is_removed_but_not_what_a_running_one_has(stalling, tmp_path):
    def unfinished():
        folders = os.walk(tmp_path / "cache")  # unlike `rglob`, it passes over one that is removed meanwhile
        return {(folder, name) for folder, _, names in folders for name in names if name.endswith(".incomplete")}

    with in_another_process(stalling, tmp_path / "cache", "fetch", "click_bell") as process:
        try:
            assert eventually(lambda: "click_bell/params/d/0" in stalling.downloads and len(unfinished()) == 1)
            Pi05Checkpoints(REPO, tmp_path / "cache").fetch("place_shoe")
            assert len(unfinished()) == 1
        finally:
            process.kill()
    Pi05Checkpoints(REPO, tmp_path / "cache").check_space(["place_shoe"])
    assert unfinished() == set()


def test_on_a_cluster_the_driver_needs_no_room_for_the_weights(hub, tmp_path, monkeypatch):
    def problems(*options):
        policy = "policy=pi05", f"policy.checkpoints={REPO}", f"policy.python={sys.executable}"
        sweep = parse([*policy, "task=click_bell,place_shoe", f"cache_dir={tmp_path}", *options])
        return [
            found
            for check in checks.all_checks(sweep)
            if check.name in ("checkpoints", "disk") and (found := check.problem())
        ]

    leave_free(monkeypatch, SPARE_BYTES + WEIGHT_BYTES)
    assert problems("cluster.address=auto") == []
    assert "GB free" in problems()[0]


def test_norm_stats_are_found_under_the_data_sets_name_unless_there_are_several(open_source, release):
    before = open_source().describe("click_bell")
    assets = release / "click_bell" / "assets"
    (assets / "lab").mkdir()
    (assets / "robotwin").rename(assets / "lab" / "my_repo")
    open_source().check(["click_bell"])
    assert open_source().describe("click_bell") == before == as_served(open_source().fetch("click_bell"))
    shutil.copytree(assets / "lab" / "my_repo", assets / "trossen")
    with pytest.raises(PolicyError, match=r"several norm stats .* to assets/robotwin/norm_stats\.json"):
        open_source().check(["click_bell"])
    shutil.copytree(assets / "lab" / "my_repo", assets / "robotwin")
    open_source().check(["click_bell"])


@pytest.mark.parametrize(
    ("stats", "reason"),
    [
        ({"state": REACHING * np.tile([1, -1, -1, 1, 1, 1, 1], 2)}, "adapt_to_pi"),
        ({"actions": REACHING}, "absolute joint targets, and policy=pi05 adds"),
        ({"state": REACHING * 57}, "degrees"),
    ],
)
def test_every_tasks_norm_stats_must_be_of_this_model_on_this_robot(open_source, release, stats, reason):
    (release / "place_shoe/assets/robotwin/norm_stats.json").write_text(norm_stats(**stats))
    with pytest.raises(PolicyError, match=f"place_shoe.*{reason}"):
        open_source().check(["click_bell", "place_shoe"])
