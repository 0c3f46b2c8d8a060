"""Hydra's config groups. docs/sweeps.md describes every option."""
