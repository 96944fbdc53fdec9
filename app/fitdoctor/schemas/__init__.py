"""The public types. Everything else imports these."""
