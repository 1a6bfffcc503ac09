"""Stands in for LiteLLM on loopback. It serves the model list, to callers with its key."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Gateway(ThreadingHTTPServer):
    """While `is_down`, it drops each connection. `calls` counts the requests that it has met."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = "sk-test"
        self.models = ["local-model"]
        self.is_down = False
        self.calls = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        gateway = self.server
        if gateway.is_down:
            self.close_connection = True
        elif self.headers["Authorization"] != f"Bearer {gateway.key}":
            self._reply(401, {"error": "Authentication Error"})
        elif self.path != "/models":
            self._reply(404, {"error": "Not Found"})
        else:
            self._reply(200, {"data": [{"id": model} for model in gateway.models]})
        gateway.calls += 1

    def _reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
