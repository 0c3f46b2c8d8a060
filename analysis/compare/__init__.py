"""Decide what may be pooled or compared, and under which labels."""
