"""Run a folder in the convention of RoboTwin's `deploy_policy.py`, unchanged."""
