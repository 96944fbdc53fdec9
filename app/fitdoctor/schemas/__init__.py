"""The domain types. Everything else imports these, and they import nothing else."""

# Whether types take their fields' descriptions from the source as they load. A command that shows no schema turns
# this off first, which saves a tenth of its start.
describe_fields = True
