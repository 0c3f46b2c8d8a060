"""An edit makes new jobs for the tasks that it can affect, and for no others."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from envs.catalog import STEP_LIMITS
from envs.robotwin import digests
from envs.robotwin.source import Source
from tests.envs.support import reset

TASKS = ("click_bell", "place_shoe")
SHOE = "description/objects_description/041_shoe/base3.json"


def append(text):
    return lambda old: old + text


def add_phrase(split):
    return lambda old: json.dumps(json.loads(old) | {split: [*json.loads(old)[split], "boot"]})


def identities(source):
    found = {"shared": source.revision("demo_clean")}
    for task in TASKS:
        found |= {task: source.task_revision(task), f"{task} prompts": source.prompts_revision(task, "unseen")}
    return found


def test_each_edit_changes_just_the_revisions_that_it_bears_on(checkout):
    source = Source("checkout", checkout, checkout)
    edits = [
        ("envs/click_bell.py", append("\nFORCE = 2\n"), {"click_bell"}),
        ("envs/click_bell.py", append("\n# Unlike 041_shoe.\n"), set()),
        ("envs/my_task.py", append("class my_task: pass\n"), set()),
        ("envs/utils/transforms.py", append("\nFORCE = 2\n"), {"shared"}),
        ("task_config/_eval_step_limit.yml", lambda old: old.replace("place_shoe: 500", "place_shoe: 9"), {TASKS[1]}),
        ("task_config/demo_clean.yml", append("\nmore: 1\n"), {"shared"}),
        ("description/task_instruction/click_bell.json", add_phrase("unseen"), {"click_bell prompts"}),
        ("description/task_instruction/click_bell.json", add_phrase("seen"), set()),
        (SHOE, add_phrase("unseen"), {"place_shoe prompts"}),
        (SHOE, add_phrase("seen"), set()),
        ("envs/place_shoe.py", append("\nfrom .my_task import my_task\n"), {"place_shoe"}),
        ("envs/my_task.py", append("FORCE = 2\n"), {"place_shoe"}),
    ]
    before = identities(source)
    for name, edit, expected in edits:
        (checkout / name).touch()
        (checkout / name).write_text(edit((checkout / name).read_text()))
        after = identities(source)
        assert {key for key in before if before[key] != after[key]} == expected, name
        before = after


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('name = "050_bell/base0"', ["050_bell"]),
        ('name = f"{number:03}_shoe"', ["041_shoe"]),
        ('name = f"{anything()}/base0"', ["041_shoe", "050_bell"]),
        ('name = "red block"', []),
    ],
)
def test_objects_that_are_not_spelled_out_are_included(tmp_path, code, expected):
    (tmp_path / "task.py").write_text(code)
    assert digests.named_objects([tmp_path / "task.py"], ["041_shoe", "050_bell"]) == expected


@pytest.mark.parametrize("task", ["place_a2b_right", "place_can_basket", "lift_pot"])
def test_the_objects_in_a_real_prompt_are_among_those_hashed(real, task):
    source = Source.find(real)
    known = [path.name for path in (source.descriptions / "objects_description").iterdir()]
    named = digests.named_objects(digests.task_code(source.code / "envs", task), known)
    used = {value.partition("/")[0] for value in reset(real, task).task.get_info().values() if "/" in value}
    assert used and used <= set(named) and len(named) < len(known) / 4


def test_no_official_task_is_hashed_with_the_shared_code(simulator):
    shared = {path.stem for path in digests.shared_code(simulator / "envs")}
    assert {"_base_task", "robot", "create_actor"} <= shared and not shared & set(STEP_LIMITS)


def test_a_mesh_of_the_same_size_changes_the_assets_and_this_machines_own_files_do_not(starter, tmp_path):
    root = shutil.copytree(starter.root, tmp_path / "root")
    source = Source.find(replace(starter, root=str(root)))
    assert source.assets_revision("demo_clean", None) == Source.find(starter).assets_revision("demo_clean", None)
    robot = root / "assets/embodiments/aloha-agilex"
    (robot / "curobo_tmp.yml").write_text("urdf: ${ASSETS_PATH}/robot.urdf")
    before = source.assets_revision("demo_clean", None)
    for name in "curobo.yml", "link.STL.convex.stl":
        (robot / name).write_text(str(root))
    assert source.assets_revision("demo_clean", None) == before
    mesh = root / "assets/objects/041_shoe/collision/base5.glb"
    mesh.write_bytes(mesh.read_bytes()[::-1])
    assert source.assets_revision("demo_clean", None) != before


def test_the_expert_imports_nothing_that_only_episodes_use(simulator):
    code = "import sys, envs.expert.attempts; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "envs.robotwin.building" in loaded
    assert not loaded & {
        "envs.robotwin.adapter",
        "envs.robotwin.stepping",
        "envs.robotwin.retiming",
        "envs.robotwin.patches.shortcuts",
        "envs.robotwin.probe",
    }


def test_curobo_inside_the_checkout_counts_only_as_the_expert(checkout):
    source = Source("checkout", checkout, checkout)
    before, expert = identities(source), source.curobo_revision()
    (checkout / "envs/curobo/src/curobo").mkdir(parents=True)
    (checkout / "envs/curobo/setup.py").write_text("import setuptools")
    (checkout / "envs/curobo/src/curobo/planner.py").write_text("STEPS = 1")
    assert (identities(source), source.curobo_revision() == expert) == (before, False)
