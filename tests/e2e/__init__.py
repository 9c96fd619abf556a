"""Tests of the real binary against a real API server, with Numaflow simulated."""

import pytest

pytest.register_assert_rewrite("tests.e2e.harness")
