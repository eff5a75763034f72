"""Shards as objects in this process, with faults to order."""

from concurrent.futures import Future, ThreadPoolExecutor

from cfgdb.clients.client import Client
from cfgdb.clients.embedded import Embedded
from cfgdb.control import Control
from cfgdb.server.shards.coordinator import Coordinator
from cfgdb.server.shards.layout import Layout
from cfgdb.server.shards.shard import Shard
from cfgdb.server.shards.wire import unpack
from cfgdb.settings import Settings


class Link:
    """`before` and `after` see each task's name, and may block or raise ConnectionError."""

    def __init__(self, identity):
        self._identity, self._threads = identity, ThreadPoolExecutor(32)
        self.shard = Shard(identity)
        self.mend()

    def mend(self):
        self.before = self.after = lambda task: None
        self.silent = False

    def restart(self):
        """Lose all that is not in the store."""
        self.shard.close()
        self.shard = Shard(self._identity)

    def send(self, request):
        return Future() if self.silent else self._threads.submit(self._serve, request)

    def close(self):
        self._threads.shutdown()
        self.shard.close()

    def _serve(self, request):
        task = unpack(request)[1]
        self.before(task)
        reply = self.shard.serve(request)
        self.after(task)
        return reply


class Transport:
    def __init__(self):
        self.links = []

    def nodes(self):
        return ["ant", "bee"]

    def link(self, node, sharing, identity):
        self.links.append(Link(identity))
        return self.links[-1]


class _Backend(Embedded):
    def __init__(self, database):
        self._database = database

    def close(self):
        self._database.close()


def connect(folder, count=3):
    """A client of a sharded database, whose `links` are the ways to its shards."""
    transport = Transport()
    database = Coordinator(folder, Settings.from_environment(), transport=transport, count=count)
    client = Client(_Backend(database), str(folder))
    client.links = transport.links
    return client


def restore(backup, folder, count, transport=None):
    Layout(transport or Transport(), count, Settings()).restore(backup, folder, Control())


def failing(*tasks, times=10**9):
    """A hook that breaks the connection at these tasks, or at all."""
    left = [times]

    def hook(task):
        if (not tasks or task in tasks) and left[0]:
            left[0] -= 1
            raise ConnectionError("the cable is out")

    return hook
