"""Numbered messages through Numaflow's real pods, counted at the sink. See docs/real-pods.md."""
