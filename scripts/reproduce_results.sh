#!/usr/bin/env bash
# Rerun every study in results/plan, and report on them. Safe to interrupt: the same command resumes.
#
#   scripts/reproduce_results.sh [FOLDER [SWEEP OPTION...]]
#
# FOLDER defaults to reproduced. results/README.md says how long it takes.
set -euo pipefail
folder=${1:-reproduced}
plans=$(dirname "$0")/../results/plan

python -m runners.sweep "experiment=$plans/validation.yaml" "results_dir=$folder/validation" "${@:2}"
for study in main rivals controls horizon_sweep variants latency training_seeds long_job; do
    python -m runners.sweep "experiment=$plans/$study.yaml" "results_dir=$folder/test" "${@:2}"
done
# The chunks of a few episodes, for the report's timeline.
python -m runners.sweep task=place_shoe rule=pace disturbance=push episodes=5 save_chunks=true \
    "results_dir=$folder/test" "${@:2}"
python -m analysis.report "$folder" --out "$folder/report"
