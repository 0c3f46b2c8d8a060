"""`policy=robotwin` as a user meets it: its options, its identity, and a sweep."""

import sys

import pytest

import records
from envs.settings import SimSettings
from pace_storage import digest
from pace_storage.code import code_digest
from policies.base import PolicyError
from policies.deploy import bundled
from runners.config.axes import latest
from runners.config.parsing import parse
from runners.errors import MismatchError, UsageError
from runners.plan import checks
from runners.sweep import main
from scripts.benchmarks.frames import TASK, prepared
from tests.runners.deploy_folders import EVALS, write_folder

SIM = SimSettings("")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_folder(tmp_path, "doubling")


def kind_of(*options):
    return prepared(SIM, "policy.folder=policy/doubling", *options)


def identity(*options):
    kind = kind_of(*options)
    return kind.settings(), kind.checkpoint()


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("policy.folder=null", "policy.folder is needed"),
        ("policy.folder=policy", "needs a folder with deploy_policy.py"),
        ("policy.args.window=2", r"write \+policy.args.window="),
        ("+policy.args.task_name=x", "is set by task="),
        ("policy.history=-1", "policy.history should be at least 0"),
        ("policy.steps=4 rule=fixed rule.horizon=5", "at most 4 action"),
        ("policy.own_schedule=true rule=pace", "Use rule=fixed rule.horizon=1"),
        ("policy.own_schedule=true policy.history=1", "leave out"),
    ],
)
def test_bad_options_are_refused(folder, options, message):
    with pytest.raises(UsageError, match=message):
        parse(latest("policy=robotwin", "policy.folder=policy/doubling", *options.split()))


def test_arguments_go_only_to_this_kind_and_can_be_swept(folder):
    jobs = parse(["policy=robotwin,starter", "policy.folder=policy/doubling", "+policy.args.window=1,2"]).jobs
    assert [getattr(job.task.policy, "args", None) for job in jobs] == [{"window": 1}, {"window": 2}, None]
    with pytest.raises(UsageError, match="goes with policy=robotwin"):
        parse(["+policy.args.window=1"])


def test_a_folder_is_found_in_robotwins_root_unless_it_is_here_too(folder, tmp_path):
    options = ["setup=paper", "policy=robotwin", "robotwin.root=checkout"]
    there = write_folder(tmp_path / "checkout", "feeding")
    assert parse([*options, "policy.folder=policy/feeding"]).jobs[0].task.policy.folder == str(there)
    write_folder(tmp_path / "checkout", "doubling")
    with pytest.raises(UsageError, match="give its whole path"):
        parse([*options, "policy.folder=policy/doubling"])


def test_get_model_has_robotwins_arguments_and_working_directory(tmp_path):
    folder = write_folder(tmp_path, "doubling")
    (folder / "__init__.py").unlink()
    (tmp_path / "policy" / "beside_the_folder.py").write_text("")
    append(folder / "deploy_policy.py", "import beside_the_folder\nopen('policy/doubling/deploy_policy.yml').close()\n")
    with prepared(SIM, f"policy.folder={folder}", "+policy.args.length=9").open(TASK) as policy:
        policy.reset(0)
        found = policy.program.model.args
    assert found == {
        **{"task_name": TASK, "task_config": "demo_clean", "instruction_type": "unseen", "ckpt_setting": None},
        **{"policy_name": "doubling", "seed": 0, "left_arm_dim": 6, "right_arm_dim": 6},
        **{"window": 3, "length": 9, "noise": 0},
    }


def test_two_folders_may_have_modules_of_the_same_name(tmp_path):
    for number in 1, 2:
        folder = write_folder(tmp_path / str(number), "doubling")
        (folder / "own_network.py").write_text(f"NUMBER = {number}\n")
        lines = "import os, sys\nsys.path.append(os.path.dirname(__file__))\nimport own_network\n"
        append(folder / "deploy_policy.py", lines + "Model.number = own_network.NUMBER\n")
        with prepared(SIM, f"policy.folder={folder}").open(TASK) as policy:
            policy.reset(0)
            assert policy.program.model.number == number


def test_a_missing_library_and_other_instructions_are_named(folder):
    append(folder / "deploy_policy.py", "import not_installed_here\n")
    with pytest.raises(PolicyError, match=r"not_installed_here.*install"), kind_of().open(TASK):
        pass
    append(folder / "deploy_policy.yml", "instruction_type: seen\n")
    with pytest.raises(PolicyError, match=r"robotwin\.instruction_type=seen"):
        kind_of()
    kind_of("+policy.args.instruction_type=unseen")


def test_defaults_may_be_in_a_yaml_file_but_not_in_both(folder):
    (folder / "deploy_policy.yaml").write_text("instruction_type: seen\n")
    with pytest.raises(PolicyError, match="has both"):
        kind_of()
    (folder / "deploy_policy.yml").unlink()
    with pytest.raises(PolicyError, match=r"robotwin\.instruction_type=seen"):
        kind_of()


def test_a_folder_sees_the_command_line_of_its_eval_sh_and_its_own_scripts(folder):
    (folder / "scripts").mkdir()
    (folder / "scripts" / "own_factory.py").write_text("import sys\nWORDS = ' '.join(sys.argv)\n")
    lines = "import os, sys\nsys.path.append(os.path.dirname(__file__))\n"
    append(folder / "deploy_policy.py", lines + "from scripts.own_factory import WORDS\nModel.words = WORDS\n")
    before = list(sys.argv)
    with kind_of("+policy.args.unnorm_key=aloha_bell").open(TASK) as policy:
        words = policy.program.model.words
    assert words.startswith("script/eval_policy.py --config policy/doubling/deploy_policy.yml --overrides ")
    assert ("--unnorm_key aloha_bell" in words, f"--task_name {TASK}" in words, sys.argv) == (True, True, before)


def test_what_a_policy_rewrites_in_its_checkpoint_at_each_load_makes_no_new_job(folder, tmp_path, monkeypatch):
    code = digest([code_digest((folder / "deploy_policy.py").read_bytes())])
    monkeypatch.setattr(bundled, "BUNDLED", (bundled.Bundled("Known", code, rewrites=("config.json",)),))
    (tmp_path / "model").mkdir()
    for name in "config.json", "weights.pt":
        (tmp_path / "model" / name).write_text("1")
    kind, before = kind_of("+policy.args.noise=model"), identity("+policy.args.noise=model")
    for name in "config.json", "config.json.back.20270104_150000":
        (tmp_path / "model" / name).write_text("2")
    kind.verify()
    assert identity("+policy.args.noise=model") == before
    (tmp_path / "model" / "weights.pt").write_text("2")
    assert identity("+policy.args.noise=model") != before


def test_point_clouds_that_cannot_be_made_are_refused_beforehand(folder, place, monkeypatch):
    def problems():
        sweep = parse(["policy=robotwin", "policy.folder=policy/doubling", f"cache_dir={place.cache}"])
        return "".join(check.problem() for check in checks.all_checks(sweep))

    assert not problems()
    code = digest([code_digest((folder / "deploy_policy.py").read_bytes())])
    monkeypatch.setattr(bundled, "BUNDLED", (bundled.Bundled("Known", code, needs_point_clouds=True),))
    assert "reads point clouds, and this task config makes none" in problems()
    with pytest.raises(PolicyError, match="needs a CUDA GPU and pytorch3d"):
        kind_of().check_observations({"pointcloud": True}, has_gpu=False)


def test_code_arguments_and_files_count_but_comments_do_not(folder, tmp_path):
    (folder / "weights.bin").write_text("1")
    (tmp_path / "stats.json").write_text("1")
    option = "+policy.args.noise=stats.json"
    found = [identity(option)]
    append(folder / "deploy_policy.py", "# a remark\n")
    append(folder / "deploy_policy.yml", "# a remark\n")
    assert identity(option) == found[0]
    for path in folder / "deploy_policy.py", folder / "weights.bin", tmp_path / "stats.json":
        kind = kind_of(option)
        append(path, "2\n")
        with pytest.raises(MismatchError, match=path.name):
            kind.verify()
        found.append(identity(option))
    for other in "+policy.args.window=2", "policy.history=2", "policy.steps=2", "policy.own_schedule=true":
        found.append(identity(option, other))
    assert len(set(map(digest, found))) == len(found)
    assert [settings["name"] for settings, _ in found[-2:]] == [
        "robotwin:doubling_first2",
        "robotwin:doubling_own_schedule",
    ]


def test_a_named_checkpoint_is_all_that_counts_besides_the_code(folder):
    (folder / f"{TASK}.bin").write_text("1")
    option = "policy.checkpoint=policy/doubling/${task.name}.bin"
    before = identity(option)
    (folder / "log.txt").write_text("written by the policy")
    assert identity(option) == before
    append(folder / f"{TASK}.bin", "2")
    assert identity(option)[1] != before[1]
    with pytest.raises(PolicyError, match="needs a file or a folder"):
        kind_of("policy.checkpoint=absent.bin")


def test_a_bundled_policy_is_known_by_its_code(folder, monkeypatch):
    code = digest([code_digest((folder / "deploy_policy.py").read_bytes())])
    known = bundled.Bundled(
        "Known", code, (), lambda _: ["{folder}/{task_name}-{number}.bin"], lambda _: 1, lambda _: 4
    )
    monkeypatch.setattr(bundled, "BUNDLED", (known,))
    with pytest.raises(PolicyError, match=r"add \+policy.args.number="):
        kind_of()
    with pytest.raises(PolicyError, match=f"there is no .*{TASK}-7.bin"):
        kind_of("+policy.args.number=7")
    (folder / f"{TASK}-7.bin").write_text("1")
    with pytest.raises(PolicyError, match="chooses its checkpoint by"):
        kind_of("+policy.args.number=7", "policy.checkpoint=policy/doubling/__init__.py")
    kind = kind_of("+policy.args.number=7")
    with kind.open(TASK) as policy:
        policy.reset(0)
        assert (policy.history, kind.settings()["name"]) == (1, "robotwin:doubling_first4")
    append(folder / "deploy_policy.py", "edited = True\n")
    with kind_of().open(TASK) as policy:
        policy.reset(0)
        assert policy.history == "all"


def test_a_sweep_is_reused_only_while_a_stored_episode_plays_the_same(place, monkeypatch, capsys):
    monkeypatch.chdir(place.folder)
    (place.folder / "unseen.txt").write_text("0")
    body = "actions = np.tile(observation['joint_action']['vector'], (400, 1))\n"
    body += "actions[3:] += float(open('unseen.txt').read())\n"
    write_folder(place.folder, "still", body + EVALS["doubling"].replace("model.get_action(observation)", "actions"))
    options = [f"task={TASK}", "policy=robotwin", "policy.folder=policy/still", "policy.history=0", "rule=fixed"]
    options += ["rule.horizon=400", "episodes=1", "workers=0", "robotwin.shader=cpu", f"cache_dir={place.cache}"]
    assert main(options) == 0
    (job,) = place.folders().values()
    assert [episode.horizons for episode in records.read_episodes(job)] == [[400]]
    (place.folder / "unseen.txt").write_text("0.1")
    assert main(options) != 0
    assert "policy.name=NAME" in "".join(capsys.readouterr())
