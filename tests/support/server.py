"""A loopback HTTP server for a folder."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.requests.append(self.path)
        if not (self.server.intercept and self.server.intercept(self)):
            super().do_GET()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`requests` lists the paths asked for. `intercept(handler)` may answer and return True."""

    request_queue_size = 128

    def __init__(self, folder, handler=Handler):
        super().__init__(("127.0.0.1", 0), partial(handler, directory=str(folder)))
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.intercept = None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """A client may hang up at any point."""

    def close(self):
        self.shutdown()
        self.server_close()
