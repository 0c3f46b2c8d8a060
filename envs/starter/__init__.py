"""The starter setup: a light robot and stand-in objects, generated on first use."""
