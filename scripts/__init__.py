"""Fits the files that fitdoctor.forecast ships. docs/forecasts.md describes the data and gives the commands."""
