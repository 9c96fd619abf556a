"""Trimtab's tests."""
