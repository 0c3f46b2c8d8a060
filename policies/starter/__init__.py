"""The starter policy: a small flow-matching network that predicts chunks from state."""
