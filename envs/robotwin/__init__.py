"""RoboTwin behind the `Environment` protocol: finding it, patching it, stepping it and checking its pictures."""
