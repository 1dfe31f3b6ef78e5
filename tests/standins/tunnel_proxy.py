"""An HTTP proxy that opens tunnels to one loopback server, whatever it is asked for."""

import contextlib
import socket
import socketserver
import threading

OPEN = b"HTTP/1.1 200 Connection established\r\n\r\n"


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class Tunnel(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.heads.append(list(iter(lambda: self.rfile.readline().decode().strip(), "")))
        self.wfile.write(self.server.answer)
        if self.server.answer != OPEN:
            return
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            threading.Thread(target=pump, args=(self.request, far), daemon=True).start()
            pump(far, self.request)


class TunnelProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, target, answer=OPEN):
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.target, self.answer, self.heads = target, answer, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
