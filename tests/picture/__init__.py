"""The README's picture of `trimtab status`, which `make picture` takes of a real run."""
