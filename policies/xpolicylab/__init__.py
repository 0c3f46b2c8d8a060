"""Servers that the user runs, reached over XPolicyLab's protocol."""
