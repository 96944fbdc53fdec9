"""A worker: it cuts jobs into pieces on a DBOS queue that all workers share, and computes those that it is given."""
