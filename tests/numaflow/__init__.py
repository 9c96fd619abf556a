"""Tests against Numaflow's real controller, and the rig that runs it."""
