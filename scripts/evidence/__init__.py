"""Really trains models, and changes them, to learn what each change gives. scripts.make_runs is the command."""
