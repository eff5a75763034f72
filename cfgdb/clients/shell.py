"""The interactive shell."""

import os
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from cfgdb import __version__
from cfgdb.cfql import is_complete, split
from cfgdb.clients.client import Client
from cfgdb.clients.display import say
from cfgdb.clients.scripts import run_script

QUIT_WORDS = ("exit", "quit", r"\q")
HELP_WORDS = ("help", "?", r"\?")

HELP = """\
A statement may span lines, and runs once it ends with ;
  SHOW COLLECTIONS;
  SELECT id, label FROM c WHERE node_count < 20 LIMIT 5;
  COUNTERFACTUAL OF GRAPH 'id' IN c [ON field [BY gap]] [WHERE …] [LIMIT n] [RETURN …];
  SIMILAR TO SMILES 'CCO' IN c;
  COUNTERFACTUAL PAIRS IN c;   COUNTERFACTUAL RULES IN c;
  PLAN <statement>;   PROFILE <statement>;
Up and Ctrl-R recall statements. Ctrl-C abandons one. Ctrl-D or exit leaves."""


def run_shell(db: Client, collection: str | None) -> None:
    db.query("SHOW COLLECTIONS")  # A wrong address or key is better told before any typing.
    say(f"cfgdb {__version__}. End a statement with ; or type help.", "dim")
    session: PromptSession[str] = PromptSession(
        "cfql> ",
        prompt_continuation="  ... ",
        history=_history(),
        multiline=Condition(lambda: not _is_ready(session.default_buffer.text)),
    )
    while True:
        try:
            text = session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if _as_word(text) in QUIT_WORDS:
            return
        if _as_word(text) in HELP_WORDS:
            print(HELP)
            continue
        try:
            run_script(db, text, collection)
        except KeyboardInterrupt:
            say("Interrupted. The statement may still have taken effect.", "yellow", stderr=True)


def _is_ready(text: str) -> bool:
    """Whether Enter runs the text, instead of starting another line."""
    return is_complete(text) or not split(text) or _as_word(text) in QUIT_WORDS + HELP_WORDS


def _as_word(text: str) -> str:
    return text.strip().removesuffix(";").lower()


def _history() -> History:
    with suppress(OSError, RuntimeError):
        path = Path.home() / ".cfgdb_history"
        # Statements may hold unpublished structures, so the file is private.
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        return FileHistory(path)
    return InMemoryHistory()
