"""The child process of `server`: Prefect's API, on a socket that it is handed."""

import socket
import sys

import uvicorn
from prefect.server.api.server import create_app
from starlette.middleware.trustedhost import TrustedHostMiddleware

if __name__ == "__main__":
    descriptor, lifetime = sys.argv[1:]
    app = create_app(ephemeral=lifetime == "temporary", final=True)
    # A web page could otherwise reach loopback through a name of its own.
    guarded = TrustedHostMiddleware(app, ["127.0.0.1", "localhost"])
    config = uvicorn.Config(guarded, log_level="error", lifespan="on", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([socket.socket(fileno=int(descriptor))])
