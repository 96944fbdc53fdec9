"""The image's health check. It uses the standard library alone, as it starts anew several times a minute."""

import os
import sys
from http.client import HTTPConnection

if __name__ == "__main__":
    host = os.environ.get("FITDOCTOR_HOST") or "127.0.0.1"
    port = int(os.environ.get("FITDOCTOR_PORT") or 8000)
    connection = HTTPConnection({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port, timeout=4)
    connection.request("GET", "/health")
    sys.exit(connection.getresponse().status != 200)
