"""Fits the files that fitdoctor.forecast ships. docs/development.md gives the commands."""
