"""Stands in for `python`: a fork of a process that has imported the libraries runs the program.

A small run starts a dozen interpreters, and spends nine tenths of its time on their imports.
`python warm_python.py SOCKET` serves. Tests of signals and installations use the real thing.
"""

import gc
import marshal
import os
import runpy
import signal
import socket
import socketserver
import sys
from importlib import import_module
from pathlib import Path

LIBRARIES = ("snakemake.cli", "hilbertian.report.page", "hilbertian.model.file")
# Both sh and Python read this: the path in a `#!` line can hold no space.
CLIENT = """#!/bin/sh
"exec" "{python}" "-ISs" "$0" "$@"
import marshal, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(marshal.dumps((sys.argv, dict(os.environ), os.getcwd())))
    sys.exit(server.recv(1)[0])
"""


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    def finish_request(self, request, client_address):
        streams = socket.recv_fds(request, 1, 3)[1]
        argv, environment, folder = marshal.load(request.makefile("rb"))
        if pid := os.fork():
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            request.sendall(bytes([status % 256]))
            return
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        sys.executable = argv[0]
        status = run(*argv[1:])
        sys.stdout.flush()
        os._exit(status)


def run(first, *words):
    if first == "-P":
        return run(*words)
    sys.argv = list(words) if first in ("-m", "-c") else [first, *words]
    try:
        if first == "-m":
            runpy.run_module(words[0], run_name="__main__")
        elif first == "-c":
            exec(words[0], {})
        else:
            runpy.run_path(first, run_name="__main__")
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        return 1 if isinstance(end.code, str) else end.code or 0
    return 0


def serve(address):
    from hilbertian import HilbertianSVC

    for name in LIBRARIES:
        import_module(name)
    HilbertianSVC("chi2").fit([[1, 2], [2, 1], [1, 3], [3, 1]], [0, 1, 0, 1]).predict([[1, 1]])
    gc.freeze()
    client = Path(address).with_name("python")
    client.write_text(CLIENT.format(python=sys.executable, address=address))
    client.chmod(0o755)
    with Server(address, None) as server:
        print(client, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit())  # which waits for the forks
    serve(sys.argv[1])
