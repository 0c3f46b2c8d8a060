"""The episodes by which `scripts.lock_revisions` tells a refactor from a change of behaviour."""
