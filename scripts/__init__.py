"""Fits the files that fitdoctor.evidence ships. docs/accuracy.md describes the data and gives the commands."""
