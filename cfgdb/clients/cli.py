"""The `cfgdb` command. Each subcommand imports what it needs, so that --help is quick."""

import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cfgdb import __version__
from cfgdb.clients.cells import counted
from cfgdb.clients.client import Client, connect, is_url
from cfgdb.clients.display import (
    progress_bar,
    report_failure,
    say,
    show_check,
    show_export,
    show_report,
    show_update,
)
from cfgdb.clients.paths import readable, unreadable
from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer
from cfgdb.server.protocol import answer_body, report_body
from cfgdb.settings import Settings

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        succeeded = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout as it exits, and would complain of the pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0 if succeeded else 1


def _run(arguments: Namespace) -> bool:
    try:
        return bool(arguments.run(arguments))
    except Error as error:
        report_failure(error, arguments.json)
        return False


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="cfgdb",
        description="Find the most similar stored graph with another outcome.",
        epilog="Start with: cfgdb demo",
    )
    parser.add_argument("--version", action="version", version=f"cfgdb {__version__}")
    parser.set_defaults(json=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: Callable[[Namespace], bool]) -> ArgumentParser:
        subparser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    demo = command("demo", _demo)
    _add_data(demo, default="cfgdb-demo", help="the database's folder (default: %(default)s)")
    demo.add_argument("--serve", action="store_true", help="open the web console on the data")
    demo.add_argument("--port", type=int, default=8470, help="for --serve; default: %(default)s")

    load = command("load", _load)
    load.add_argument("file", metavar="FILE", help="a file, or a folder of files")
    _add_database(load, "the collection to load into (default: named after the file)")
    for name, field in ReadOptions.model_fields.items():
        action = "store_true" if field.annotation is bool else "store"
        load.add_argument(f"--{name.replace('_', '-')}", action=action, help=field.description)
    _add_json(load)

    update = command("set", _set)
    update.add_argument("file", metavar="FILE", help="a table: ids, and a column for each value")
    _add_database(update, "the collection to update", required=True)
    update.add_argument("--id", metavar="COLUMN", help="the column of ids, if it is not obvious")

    export = command("export", _export)
    export.add_argument("file", metavar="FILE", help="the file to write, on this machine")
    _add_database(export, "the collection to export", required=True)
    export.add_argument("--where", metavar="CONDITION", help="export only the graphs that pass")
    export.add_argument("--format", help="jsonl, csv, sdf, graphml or tu (default: by suffix)")

    query = command("query", _query)
    source = query.add_mutually_exclusive_group()
    source.add_argument("text", nargs="?", metavar="CFQL", help="statements (default: stdin)")
    source.add_argument("--file", type=Path, help="read the statements from this file")
    _add_database(query)
    query.add_argument(
        "--param",
        action="append",
        default=[],
        type=_parameter,
        metavar="NAME=JSON",
        help="the value of $NAME; may be repeated",
    )
    _add_json(query)
    query.add_argument(
        "--html", type=_report_path, metavar="FILE", help="also write a report, with pictures"
    )

    _add_database(command("shell", _shell))

    serve = command("serve", _serve)
    _add_data(serve, required=True, help="the database's folder, created if need be")
    serve.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    serve.add_argument("--port", type=int, default=8470, help="default: %(default)s; 0 is any")
    _add_shards(serve)

    backup = command("backup", _backup)
    backup.add_argument("file", metavar="FILE", help="the file to write, on this machine")
    _add_target(backup)

    restore = command("restore", _restore)
    restore.add_argument("file", metavar="FILE", help="a file that cfgdb backup wrote")
    restore.add_argument(
        "--data", "--db", required=True, metavar="DIR", help="a new or empty folder"
    )
    _add_shards(restore)

    check = command("check", _check)
    _add_target(check)
    _add_json(check)
    return parser


def _add_data(parser: ArgumentParser, **details: Any) -> None:
    parser.add_argument(
        "--data", type=lambda text: Path(text).expanduser(), metavar="DIR", **details
    )


def _add_database(
    parser: ArgumentParser,
    collection: str = "the collection of statements without IN",
    required: bool = False,
) -> None:
    _add_target(parser)
    parser.add_argument("--collection", metavar="NAME", required=required, help=collection)


def _add_target(parser: ArgumentParser) -> None:
    default = os.environ.get("CFGDB_DB")
    parser.add_argument(
        "--db",
        default=default,
        required=not default,
        metavar="DIR|URL",
        help="the database's folder or server (default: $CFGDB_DB)",
    )


def _add_shards(parser: ArgumentParser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="HOST:PORT of a Ray cluster's head")
    parser.add_argument("--shards", type=int, metavar="N", help="how many shards to have there")


def _shards(arguments: Namespace) -> tuple[str, int] | None:
    if (arguments.ray is None) != (arguments.shards is None):
        raise Error("invalid_option", "Give --ray and --shards together.")
    return None if arguments.ray is None else (arguments.ray, arguments.shards)


def _add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print what HTTP would answer")


def _parameter(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name.removeprefix("$"), json.loads(value)
    except (ValueError, RecursionError):
        raise ArgumentTypeError(
            f"""{text!r:.80} is not NAME=JSON. Write n=3, id='"m1"' or g='{{"smiles": "CCO"}}'."""
        ) from None


def _report_path(text: str) -> Path:
    """Checked at once, since the statements may be slow, or may write."""
    path = Path(text).expanduser()
    if os.path.isdir(path) or not os.path.isdir(path.parent):  # noqa: PTH112 (Path's may raise)
        raise ArgumentTypeError(f"{text!r:.80} is not a file in a folder that exists.")
    return path


def _demo(arguments: Namespace) -> bool:
    """Load a real series of molecules and show some counterfactuals."""
    from cfgdb.clients.demo import run_demo, serve_demo

    if arguments.serve:
        serve_demo(arguments.data, arguments.port)
    else:
        run_demo(arguments.data)
    return True


def _load(arguments: Namespace) -> bool:
    """Load a file of graphs or molecules."""
    given = {name: getattr(arguments, name) for name in ReadOptions.model_fields}
    options = {name: value for name, value in given.items() if value is not None}
    path = readable(arguments.file)  # A mistyped name should not leave a new database behind.
    if arguments.labels is not None:
        readable(arguments.labels)
    with _connect_to_load(arguments.db, arguments.dry_run) as db, progress_bar() as progress:
        report = db.load(path, arguments.collection, progress=progress, **options)
    if arguments.json:
        print(json.dumps(report_body(report)))
    else:
        show_report(report, arguments.dry_run)
    return report.loaded > 0 or not report.rejected


def _set(arguments: Namespace) -> bool:
    """Set labels and properties by id, from a table."""
    with _connect_existing(arguments.db) as db:
        result = db.set_properties(arguments.file, arguments.collection, arguments.id)
    show_update(result)
    return bool(result[0]["updated"] or not result[0]["missing"])


def _export(arguments: Namespace) -> bool:
    """Write a collection's graphs to a file."""
    with _connect_existing(arguments.db) as db, progress_bar() as progress:
        report = db.export(
            arguments.file,
            arguments.collection,
            arguments.where,
            arguments.format,
            progress=progress,
        )
    show_export(report, arguments.file)
    return True


def _query(arguments: Namespace) -> bool:
    """Run CFQL statements, separated by semicolons."""
    from cfgdb.cfql import split
    from cfgdb.clients.scripts import run_script

    script = _read_script(arguments.file) if arguments.text is None else arguments.text
    if not split(script):
        raise Error("invalid_request", "There is no statement to run.")
    with _connect_existing(arguments.db) as db:
        params = dict(arguments.param)
        return run_script(db, script, arguments.collection, params, arguments.json, arguments.html)


def _shell(arguments: Namespace) -> bool:
    """Type statements, with history."""
    from cfgdb.clients.scripts import run_script
    from cfgdb.clients.shell import run_shell

    with _connect_existing(arguments.db) as db:
        if not sys.stdin.isatty():
            return run_script(db, _read_script(None), arguments.collection)
        run_shell(db, arguments.collection)
    return True


def _serve(arguments: Namespace) -> bool:
    """Serve a database over HTTP."""
    from cfgdb.server.serve import serve

    serve(arguments.data, arguments.host, arguments.port, shards=_shards(arguments))
    return True


def _backup(arguments: Namespace) -> bool:
    """Write a checksummed copy of a database, even one that is being served."""
    with _connect_existing(arguments.db) as db, progress_bar() as progress:
        report = db.backup(arguments.file, progress=progress)
    say(f"Wrote {counted(report.size, 'byte')} to {arguments.file}. SHA-256: {report.sha256}")
    return True


def _restore(arguments: Namespace) -> bool:
    """Make a new database from a backup."""
    from cfgdb.engine.backup import restore_backup

    if is_url(arguments.data):
        raise Error("invalid_request", "Restore into a new folder, and then serve that.")
    path, folder = readable(arguments.file), Path(arguments.data).expanduser()
    with progress_bar() as progress:
        if shards := _shards(arguments):
            from cfgdb.server.shards.layout import Layout
            from cfgdb.server.shards.on_ray import attached

            (address, count), settings = shards, Settings.from_environment()
            with attached(address, settings) as ray:
                Layout(ray, count, settings).restore(path, folder, Control(progress))
        else:
            restore_backup(path, folder, Control(progress))
    say(f"Restored {arguments.file} into {arguments.data}.")
    return True


def _check(arguments: Namespace) -> bool:
    """Verify a database, and each index against its graphs."""
    with progress_bar() as progress:
        if is_url(arguments.db):
            with connect(arguments.db) as db:
                answer: Answer = db.check(progress=progress)
        else:
            from cfgdb.engine.check import check_folder

            # Not through a client, which could not open a damaged collection.
            answer = check_folder(Path(arguments.db).expanduser(), Control(progress)).answer()
    if arguments.json:
        print(json.dumps(answer_body(answer)))
    else:
        show_check(answer)
    return not answer.rows


def _read_script(path: Path | None) -> str:
    if path is None and sys.stdin.isatty():
        raise Error("invalid_request", "Give a statement or --file, or try cfgdb shell.")
    try:
        return (path.read_bytes() if path else sys.stdin.buffer.read()).decode("utf-8-sig")
    except OSError as fault:
        raise unreadable(path or Path("stdin"), fault) from None
    except UnicodeDecodeError:
        raise Error("invalid_file", f"{path or 'stdin'} is not UTF-8 text.") from None


def _is_new(target: str) -> bool:
    return not is_url(target) and not os.access(Path(target, "data.mdb").expanduser(), os.F_OK)


@contextmanager
def _connect_to_load(target: str, dry_run: bool) -> Iterator[Client]:
    """A dry run leaves nothing behind, not even an empty database."""
    with ExitStack() as stack:
        if dry_run and _is_new(target):
            target = stack.enter_context(TemporaryDirectory(prefix="cfgdb-"))
        yield stack.enter_context(connect(target))


def _connect_existing(target: str) -> Client:
    """A mistyped folder should be reported, not answered from a new and empty database."""
    if _is_new(target):
        raise Error(
            "not_found",
            f"There is no database in {target!r}. Make one with cfgdb load or cfgdb demo, "
            "or give a server's URL, such as http://localhost:8470.",
        )
    return connect(target)
