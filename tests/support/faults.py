"""Ways for a loopback Server to misbehave. Each is an `intercept`, or makes one."""

import threading
from pathlib import Path


def content(handler):
    return Path(handler.translate_path(handler.path)).read_bytes()


def begin(handler, status, length=None, **headers):
    handler.send_response(status)
    for name, value in {"content_length": length, **headers}.items():
        if value is not None:
            handler.send_header(name.replace("_", "-"), str(value))
    handler.end_headers()


def answer(status, body=b"", **headers):
    def intercept(handler):
        begin(handler, status, len(body), **headers)
        handler.wfile.write(body)
        return True

    return intercept


def redirect(base):
    return lambda handler: answer(302, location=base + handler.path)(handler)


def truncate(handler):
    whole = content(handler)
    begin(handler, 200, len(whole))
    handler.wfile.write(whole[: len(whole) // 2])
    handler.close_connection = True
    return True


def stall(handler):
    """Sends the head, then nothing until the client gives up."""
    begin(handler, 200, len(content(handler)))
    handler.rfile.read(1)
    handler.close_connection = True
    return True


def flip(handler):
    damaged = bytearray(content(handler))
    damaged[len(damaged) // 2] ^= 1
    return answer(200, damaged)(handler)


def endless(handler):
    begin(handler, 200, connection="close")
    while True:
        handler.wfile.write(bytes(1 << 16))


def hang_up(handler):
    handler.close_connection = True
    return True


def on(word, fault, times=None):
    """Applies `fault` to the paths that contain `word`, always or only the first few times."""
    hits, lock = [], threading.Lock()

    def intercept(handler):
        with lock:
            if word not in handler.path or len(hits) == times:
                return False
            hits.append(handler.path)
        return fault(handler)

    return intercept


def record_header(name, seen):
    """Serves as usual, and adds each request's header `name` to the list `seen`."""
    return lambda handler: seen.append(handler.headers.get(name))
