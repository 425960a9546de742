"""The language of `asked_if`, `--where`, `--target` and `--versus`."""
