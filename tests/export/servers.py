"""PostgreSQL and MariaDB, each started in a temporary folder, on a socket there and no port."""

import atexit
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from glob import glob

import pytest

_STARTED = ExitStack()
atexit.register(_STARTED.close)

# Debian keeps the servers off an ordinary user's path.
_PATH = os.pathsep.join([*os.get_exec_path(), *glob("/usr/lib/postgresql/*/bin"), "/usr/sbin"])


def _program(name):
    return shutil.which(name, path=_PATH) or pytest.skip(f"{name} is not installed")


def _start(prepare, serve, connect, refusal):
    """Run two commands, whose ``{}`` is the folder, and give a function that connects."""
    folder = _STARTED.enter_context(tempfile.TemporaryDirectory(prefix="logitshape-"))
    prepare, serve = ([part.format(folder) for part in command] for command in (prepare, serve))
    user = "nobody" if os.geteuid() == 0 else None  # neither server runs as root
    shutil.chown(folder, user or os.geteuid())
    log = _STARTED.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
    options = {"user": user, "cwd": folder, "stdout": log, "stderr": log}
    if not subprocess.run(prepare, **options).returncode:
        server = _STARTED.enter_context(subprocess.Popen(serve, **options))
        _STARTED.callback(server.terminate)
        deadline = time.monotonic() + 60
        while server.poll() is None and time.monotonic() < deadline:
            try:
                connect(folder).close()
                return lambda: connect(folder)
            except refusal:
                time.sleep(0.1)
    log.seek(0)
    pytest.fail(f"The server did not start:\n{log.read()}")


@cache
def postgres():
    psycopg = pytest.importorskip("psycopg")
    return _start(
        [_program("initdb"), "-D{}/data", "-Utester", "-Atrust", "-EUTF8", "--no-locale", "-N"],
        [_program("postgres"), "-D{}/data", "-k{}", "-F", "--listen_addresses=", "--jit=off"],
        lambda folder: psycopg.connect(host=folder, user="tester", dbname="postgres"),
        psycopg.OperationalError,
    )


@cache
def mysql():
    pymysql = pytest.importorskip("pymysql")

    def connect(folder):
        os.stat(f"{folder}/socket")  # PyMySQL leaks its end of a socket that is not there yet
        unicode = "ALTER DATABASE test CHARACTER SET utf8mb4"  # it is installed as latin1
        return pymysql.connect(
            unix_socket=f"{folder}/socket", database="test", init_command=unicode
        )

    data = ["--no-defaults", "--datadir={}/data"]
    alone = ["--socket={}/socket", "--skip-networking", "--skip-grant-tables"]
    return _start(
        [_program("mariadb-install-db"), *data],
        [_program("mariadbd"), *data, *alone],
        connect,
        (FileNotFoundError, pymysql.OperationalError),
    )
