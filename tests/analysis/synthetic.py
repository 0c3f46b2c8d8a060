"""Made-up results in the shapes that sweeps and other evaluators write."""

import json

import numpy as np

import records

PACE = {
    "name": "pace",
    "threshold": 0.05,
    "percentile": 5.0,
    "min_distance": 10,
    "smoothing": True,
    "space": "joint",
    "max_horizon": 50,
    "idle_ratio": None,
    "floor": None,
}
OWN_SETTING = {"pace": "rule.threshold", "matched": "rule.horizon", "shuffled": "rule.counts"}
INVALID = "invalid"  # an outcome


def custom(code="c0de", **options):
    return {"name": "custom:Mine", "target": "not_installed.Mine", "code": code, "options": options}


def write_job(root, task, label, outcomes, *, rule=None, setup="starter", asked=None, chunk=50, **more):
    """Write a job. `outcomes` is a list, or a dict by episode.

    `more` holds `per_task`, `minute` (when it began), `swept` (the minute of its last sweep), other provenance,
    and settings that replace whole sections.
    """
    if rule is None:
        rule = {"name": "fixed", "horizon": int(label[7:])} if label.startswith("fixed_h") else PACE
    outcomes = outcomes if isinstance(outcomes, dict) else dict(enumerate(outcomes))
    per_task = ["checkpoint", *filter(None, [OWN_SETTING.get(rule["name"])]), *more.pop("per_task", ())]
    provenance = {name: more.pop(name) for name in ("follows", "checkpoint_set", "until", "threshold") if name in more}
    for option, name in ("minute", "created"), ("swept", "swept"):
        if option in more:
            provenance[name] = f"2026-01-01T00:{more.pop(option):02d}:00Z"
    base = {
        "robotwin": {"revision": "abc", "stepping": "exact", "instruction_type": "unseen"},
        "policy": {"name": "starter"},
        "checkpoint": {"weights": f"weights-of-{task}"},
        "rule": rule,
        "filter": None,
    }
    job = records.Job(setup, task, label, base | more, provenance, asked or len(outcomes), per_task)
    folder = root / job.folder_name
    folder.mkdir(parents=True)
    (folder / "job.json").write_text(job.to_json())
    lines = [
        under_conditions(episode(index, outcome, rule, chunk), job, chunk).to_json()
        for index, outcome in outcomes.items()
    ]
    (folder / "episodes.jsonl").write_text("".join(lines))
    return folder


def as_format_1(folder):
    stored = json.loads((folder / "job.json").read_text()) | {"format": 1}
    del stored["per_task"]
    (folder / "job.json").write_text(json.dumps(stored))


def episode(index, outcome, rule, chunk, scenes=300):
    """Fixed rules select their horizon; others 10, 30, 10, … A success takes 95 steps and a failure 200."""
    invalid = isinstance(outcome, str)
    success = bool(outcome) and not invalid
    steps, horizons = 95 if success else 200, []
    while sum(horizons) < steps:
        horizons.append(min(chunk, rule.get("horizon") or (10, 30)[len(horizons) % 2]))
    jump = 1 / horizons[0] + index % 3 / 100
    smoothness = {"boundary_jump": jump, "interior_jump": 0.05, "rms_jerk": 900 * jump, "sparc": -3 - jump}
    termination = "success" if success else "invalid_action" if invalid else "step_limit"
    place = 100_000 + index % scenes, index // scenes
    return records.Episode(index, *place, "do it", success, termination, steps, horizons, 1.0, smoothness)


def under_conditions(plain, job, chunk):
    """Add the job's latency, a push in three episodes of four, and the extra samples of AAC or BID."""
    delay, mode = (job.settings.get("latency", {}).get(name, 0) for name in ("steps", "mode"))
    asked, horizons = [], []
    while sum(horizons) + delay * (mode == "async") < plain.steps:
        asked.append(plain.horizons[len(asked) % len(plain.horizons)])
        horizons.append(max(min(asked[-1], chunk - delay), delay) if mode == "async" else asked[-1])
    drawn = job.settings["rule"].get("samples") or job.settings.get("sampler", {}).get("samples", 1)
    pushed = job.settings.get("disturbance", {}).get("name") == "push" and plain.episode % 4 < 3
    fields = {name: value for name, value in vars(plain).items() if name != "calls"}  # which is worked out anew
    return records.Episode(
        **fields
        | {
            "horizons": horizons,
            "samples": drawn * len(horizons) + (mode == "async"),
            "waited": delay * (len(horizons) - 1) * (mode == "wait"),
            "clipped": sum(map(int.__ne__, asked, horizons)),
            "events": [{"tick": 33, "pushed": "shoe", "by": [0.03, -0.04]}] * pushed,
        }
    )


def edit_episodes(folder, **fields):
    lines = (folder / "episodes.jsonl").read_text().splitlines()
    (folder / "episodes.jsonl").write_text("".join(json.dumps(json.loads(line) | fields) + "\n" for line in lines))


def table_of(section, name):
    return next(table for table in section.tables if table.name == name)


def cells_of(table):
    """What a reader sees, by heading."""
    return {column.heading: [cell.text for cell in column.cells] for column in table.columns}


def latency(steps, mode):
    return {"latency": {"name": "latency", "steps": steps, "mode": mode, "code": "c0de"}} if steps else {}


def disturbance(name, **options):
    usual = {"push": {"distance": 0.05, "latest": 39}, "pose_noise": {"share": 0.1}, "action_noise": {"radians": 0.02}}
    return {"disturbance": {"name": name, "code": "c0de"} | usual[name] | options} if name != "none" else {}


def write_conditions(root, tasks, episodes=40):
    """`experiment=latency` and `experiment=disturbances`, with successes that fall in known steps."""
    jobs = {}
    for label in "fixed_h5", "fixed_h10", "fixed_h25", "fixed_h50", "pace":
        horizon = 20 if label == "pace" else int(label[7:])
        for name, lost in {"none": 0, "push": horizon // 2, "pose_noise": horizon // 10, "action_noise": 1}.items():
            jobs[label, name] = label, disturbance(name), lost + 30 // horizon
        for steps in (0, 5, 10) if label in ("fixed_h50", "pace") else ():
            rule = PACE if label == "pace" else {"name": "fixed", "horizon": horizon}
            guided = {"rule": rule, "sampler": {"name": "rtc", "code": "c0de"}} | latency(steps, "async")
            jobs[label, "rtc", steps] = f"{label}+rtc", guided, steps // 2 + 30 // horizon
            for mode, lost in {"wait": 0, "async": 2 * steps}.items() if steps else ():
                jobs[label, mode, steps] = label, latency(steps, mode), lost + 30 // horizon
    for task in tasks:
        for label, settings, lost in jobs.values():
            write_job(root, task, label, np.arange(episodes) >= lost, **settings)


def write_chunks(folder, index, **notes):
    """Save a chunk for each of an episode's queries. In each, the left arm moves in bursts."""
    horizons = next(episode.horizons for episode in records.read_episodes(folder) if episode.episode == index)
    chunks = np.zeros((len(horizons), 50, 14))
    for chunk, period in zip(chunks, np.resize((22, 30, 18, 60, 26), len(chunks)), strict=True):
        chunk[:, 0] = np.cumsum(np.sin(np.pi * np.arange(50) / period) ** 2) / 50
    path = records.chunks_path(folder, index)
    path.parent.mkdir(exist_ok=True)
    np.savez(
        path, chunks=chunks, horizons=horizons, **{f"note_{n}": np.resize(v, len(chunks)) for n, v in notes.items()}
    )
    return path


def write_study(root, tasks, episodes=30):
    """The main table and `matched` on all tasks, sweep and variants on two, rivals on three."""
    rng = np.random.default_rng(0)
    folders = {}
    for number, task in enumerate(tasks):
        jobs = {f"fixed_h{h}": {} for h in ((1, 5, 10, 25, 35, 50) if number < 2 else (5, 25, 50))}
        jobs |= {"pace": {}, "matched": {"rule": {"name": "matched", "horizon": 20 + number}}}
        variants = {}
        if number < 2:
            variants |= {"raw": {"smoothing": False}, "cartesian": {"space": "cartesian"}}
            variants |= {"d5": {"min_distance": 5}, "rho10": {"percentile": 10.0}}
            variants |= {"d5_rho10": {"min_distance": 5, "percentile": 10.0}}
        if number < 3:
            variants |= {"active": {"idle_ratio": 0.1}, "floor": {"floor": 0.2}}
            jobs |= {"gripper": {"rule": {"name": "gripper"}}, "pace+blend": {"filter": {"name": "blend"}}}
            jobs["fixed_h1+ensemble"] = {"rule": {"name": "fixed", "horizon": 1}, "filter": {"name": "ensemble"}}
        jobs |= {f"pace_{name}": {"rule": PACE | change} for name, change in variants.items()}
        ease = rng.random(episodes)
        for label, options in jobs.items():
            outcomes = ease + rng.normal(0, 0.2, episodes) > rng.uniform(0.2, 0.6)
            folders[task, label] = write_job(root, task, label, outcomes, **options)
    return folders


def write_authors(root, launch, task, method, seed, outcomes, level="evaluation", **metadata):
    """Write the least of one of the authors' runs that people share."""
    folder = root / f"20260101-1200{launch:02d}-000001" / task / method / f"seed{seed}" / level
    folder.mkdir(parents=True)
    stored = {"task": task, "method": method, "seed": seed, "status": "complete"} | metadata
    (folder / "metadata.json").write_text(json.dumps(stored))
    lines = [
        {"episode": i, "scene_seed": 100_000 * (1 + seed) + i, "success": bool(won), "steps": 100, "queries": 4}
        for i, won in enumerate(outcomes)
    ]
    (folder / "episodes.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


TRIALS = """robot,task,rule,object,success,score
ALOHA,stack bowls,baseline,red,1,1
ALOHA,stack bowls,baseline,blue,0,0.5
ALOHA,stack bowls,baseline,blue,0,0
ALOHA,stack bowls,baseline,red,0,0.25
ALOHA,stack bowls,PACE,red,1,1
ALOHA,stack bowls,PACE,blue,0,0.5
Franka,place on plate,baseline,corn,1,1
Franka,place on plate,baseline,corn,0,0.75
Franka,place on plate,PACE,corn,1,1
"""
