from hypothesis import settings

# The same examples on every run, and none that fails for being slow.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
