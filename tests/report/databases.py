"""Real databases to run generated SQL on. Servers are thrown away, and listen on a socket file."""

import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from tests.needs import missing


def program(name):
    folders = ["/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    path = os.pathsep.join([os.environ["PATH"], *folders])
    return shutil.which(name, path=path) or missing(name)


@contextmanager
def server(setup, serve, connect):
    """A connection to a new server. The three are functions of its folder."""
    # The servers refuse to run as root, and a socket's path must be short.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run(setup(folder), check=True, **options)
        with subprocess.Popen(serve(folder), stderr=subprocess.DEVNULL, **options) as process:
            try:
                with closing(when_ready(lambda: connect(folder), process)) as connection:
                    yield connection
            finally:
                process.terminate()


def when_ready(connect, process):
    deadline = time.monotonic() + 60
    while True:
        try:
            return connect()
        except Exception:
            if process.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def runner(connection, quote, column_type, cell, placeholder):
    """run(table, sql) on a database that takes rows by INSERT."""

    def run(table, sql):
        columns = (
            f"{quote}{field.name.replace(quote, 2 * quote)}{quote} {column_type(field.type)}"
            for field in table.schema
        )
        rows = [
            [cell(row[field.name], field.type) for field in table.schema]
            for row in table.to_pylist()
        ]
        marks = "(" + ", ".join([placeholder] * table.num_columns) + ")"
        with closing(connection.cursor()) as cursor:
            cursor.execute("DROP TABLE IF EXISTS scores")
            cursor.execute(f"CREATE TEMPORARY TABLE scores ({', '.join(columns)})")
            insert = f"INSERT INTO scores VALUES {', '.join([marks] * len(rows))}"
            cursor.execute(insert, [value for row in rows for value in row])
            cursor.execute(sql)
            return list(cursor.fetchall())

    return run


def types(single, nested):
    names = {"float": single, "double": "DOUBLE PRECISION", "int64": "BIGINT", "bool": "BOOLEAN"}
    return lambda kind: nested(kind) if pa.types.is_nested(kind) else names.get(str(kind), "TEXT")


def as_json(value, kind):
    return json.dumps(value) if value is not None and pa.types.is_nested(kind) else value


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield runner(connection, '"', types("REAL", lambda _: "TEXT"), as_json, "?")


@contextmanager
def duck():
    with duckdb.connect() as connection:
        yield lambda table, sql: connection.register("scores", table).sql(sql).fetchall()


@contextmanager
def postgres():
    import pg8000.dbapi

    def connect(folder):
        socket = Path(folder, ".s.PGSQL.5432")
        socket.stat()
        connection = pg8000.dbapi.connect("test", database="postgres", unix_sock=str(socket))
        connection.autocommit = True
        return connection

    def is_array(kind):
        return kind == pa.list_(pa.float64())

    initdb, serve = program("initdb"), program("postgres")
    with server(
        lambda folder: [
            initdb,
            "-D",
            "data",
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ],
        lambda folder: [serve, "-D", "data", "-k", folder, "-h", "", "-p", "5432", "-F"],
        connect,
    ) as connection:
        yield runner(
            connection,
            '"',
            types("REAL", lambda kind: "DOUBLE PRECISION[]" if is_array(kind) else "JSONB"),
            lambda value, kind: value if is_array(kind) else as_json(value, kind),
            "%s",
        )


@contextmanager
def mariadb():
    import pymysql

    def connect(folder):
        Path(folder, "socket").stat()
        connection = pymysql.connect(unix_socket=f"{folder}/socket", autocommit=True)
        connection.query("CREATE DATABASE test CHARACTER SET utf8mb4")
        connection.select_db("test")
        return connection

    def cell(value, kind):
        if isinstance(value, float) and not abs(value) < float("inf"):  # It holds neither.
            return None if value != value else (1 if value > 0 else -1) * 1.7976931348623157e308
        return as_json(value, kind)

    serve = [program("mariadbd"), "--no-defaults", "--skip-networking", "--skip-grant-tables"]
    serve += ["--skip-innodb", "--default-storage-engine=MyISAM"]
    with server(
        lambda folder: ["mkdir", "data"],
        lambda folder: [*serve, f"--datadir={folder}/data", f"--socket={folder}/socket"],
        connect,
    ) as connection:
        yield runner(connection, "`", types("FLOAT", lambda _: "JSON"), cell, "%s")


@contextmanager
def spark(session):
    names = itertools.count()
    with tempfile.TemporaryDirectory() as folder:

        def run(table, sql):
            path = Path(folder, f"{next(names)}.parquet")
            pq.write_table(table, path)
            session.read.parquet(str(path)).createOrReplaceTempView("scores")
            return session.sql(sql).collect()

        yield run
