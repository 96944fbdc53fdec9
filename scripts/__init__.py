"""Fits the files that fitdoctor.forecast ships. docs/accuracy.md describes the data and gives the commands."""
