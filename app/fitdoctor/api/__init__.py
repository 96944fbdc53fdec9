"""The HTTP edge. Importing this package loads nothing, so that its light modules stay light."""
