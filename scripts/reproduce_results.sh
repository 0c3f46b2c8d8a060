#!/usr/bin/env bash
# Rerun every study in results/, and report on them. Safe to interrupt: the same command resumes.
#
#   scripts/reproduce_results.sh [FOLDER [SWEEP OPTION...]]
#
# FOLDER defaults to reproduced. results/README.md describes the studies, and says how long they take.
set -euo pipefail
folder=${1:-reproduced}
plans=$(dirname "$0")/../results
mkdir -p "$folder"

# A job that two studies share runs only once. `matched` comes after `rivals`, because it follows PACE jobs that `rivals` extends.
for study in main rivals matched latency training_seeds pose_noise variants horizon_sweep; do
    python -m runners.sweep "experiment=$plans/$study/study.yaml" "results_dir=$folder/$study" "reuse=$folder" "${@:2}"
done
# The chunks of a few episodes, for the report's timeline.
python -m runners.sweep task=place_shoe rule=pace disturbance=push episodes=5 save_chunks=true \
    "results_dir=$folder/main" "${@:2}"
python -m analysis.report "$folder" --out "$folder/report"
