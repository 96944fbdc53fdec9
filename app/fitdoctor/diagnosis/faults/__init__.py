"""The rules that find a run broken, before anything is said of its bias or variance."""
