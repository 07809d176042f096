"""A loopback TCP relay that can be cut, as a broker is in an outage."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, port):
        self._port, self._open, self.is_cut = port, set(), False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def kill(self):
        self.is_cut = True
        for each in list(self._open):
            _shut(each)

    def start(self):
        self.is_cut = False

    def close(self):
        self.kill()
        _shut(self._listener)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._open |= {near, far}
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)
        self._open.discard(source)
        _shut(target)


def _shut(each):
    with contextlib.suppress(OSError), each:
        each.shutdown(socket.SHUT_RDWR)
