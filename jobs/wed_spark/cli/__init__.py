"""The `wed` command."""
