import json
import os
import subprocess
import sys

from tests.policies.support import eventually
from tests.runners.test_sweep import WAVER

JOB = (*WAVER[:-1], "rule=fixed", "episodes=24")


def test_two_nodes_with_a_crash_a_hang_a_lost_node_and_a_killed_driver_give_undisturbed_records(place):
    place.run(*JOB, "workers=0", "results_dir=undisturbed")
    (place.folder / "query-2").write_text("segfault")
    (place.folder / "query-4").write_text("hang")
    command, faults = [sys.executable, "-m", "tests.runners.two_nodes"], {"TEST_FAULTS": str(place.folder)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | faults) as nodes:
        address, settings = json.loads(nodes.stdout.readline())
        assert settings["RAY_AUTH_MODE"] == "token"
        options = *JOB, f"cluster.address={address}", "limits.episode_seconds=40"
        (gate := place.folder / "query-30").write_text("always wait")
        with place.start(*options, env=settings) as driver:
            try:
                assert eventually(lambda: not (place.folder / "query-4").exists()) or eventually(place.stored)
                assert any(eventually(lambda: place.stored() >= 5) for _ in range(3))
                nodes.stdin.write(b"drop a node\n")
                nodes.stdin.flush()
                gate.unlink()
                assert any(eventually(lambda: place.stored() >= 14) for _ in range(3))
            finally:
                driver.kill()
            assert "the worker was lost" in driver.communicate()[0]
        place.run(*options, env=settings)
    assert not list(place.folder.glob("query-*"))
    assert place.records() == place.records("undisturbed")
