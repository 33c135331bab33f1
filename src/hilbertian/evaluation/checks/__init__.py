"""What could pass for signal and is none. docs/checks.md explains each check."""
