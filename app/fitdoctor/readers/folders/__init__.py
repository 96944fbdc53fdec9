"""A run's folder: what is packed of it, which of its files are judged, and the settings that lie beside them."""
