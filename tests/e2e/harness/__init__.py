"""What the end-to-end tests are written with. `tests/e2e/conftest.py` makes fixtures of it."""
