"""Chunk predictors. This file stays empty: the π0.5 server imports the package from openpi's environment."""
