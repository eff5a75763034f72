"""Broken connections, restarts and silence, at the moments when they would do most harm."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

import cfgdb
from cfgdb.server.shards.placement import shard_of
from cfgdb.server.shards.wire import unpack
from tests.graphs import create, random_graphs
from tests.shards import local
from tests.shards.local import failing
from tests.waiting import failure

GRAPHS = random_graphs(1, 60)
SEARCH = "SIMILAR TO GRAPH 'g0' RETURN id, distance, score, change"
TOTAL = "SELECT sum(score) AS total FROM c"
RAISE = "UPDATE c SET score = score + 1"
WRITES = [
    RAISE,
    "DELETE FROM c WHERE score < 50",
    "UPSERT INTO c $graphs",
    "UPDATE c FROM $rows",
    "CREATE INDEX ON c WITH (seed = 1)",
    "CREATE COLLECTION d",
    "DROP COLLECTION c",
]
PARAMS = {"graphs": random_graphs(2, 20), "rows": [{"id": g["id"], "score": 0} for g in GRAPHS]}


@pytest.fixture
def db(tmp_path):
    with local.connect(tmp_path) as client:
        create(client, GRAPHS, concepts=8)
        yield client


def state(db):
    return [db.query(each).rows for each in ("SHOW COLLECTIONS", "SELECT *, concepts FROM c")]


def total(db):
    return db.query(TOTAL)[0]["total"]


def once(task, action):
    """A hook that acts at the first such task."""
    pending = [action]
    return lambda name: name == task and pending and pending.pop()()


def test_an_unreachable_shard_is_named_and_nothing_is_partial(db, tmp_path):
    before = state(db)
    db.links[1].before = failing()
    reads = [SEARCH, TOTAL, "SELECT id FROM c", "COUNTERFACTUAL PAIRS", "SHOW CONCEPTS ON c"]
    for statement in reads + WRITES:
        with pytest.raises(cfgdb.Error, match=r"Shard 1 \(on node bee\) .* cable is out") as caught:
            db.query(statement, PARAMS)
        assert caught.value.code == "unreachable"
        assert ("Nothing was changed" in caught.value.message) == (statement in WRITES)
    with pytest.raises(cfgdb.Error, match="Shard 1"):
        db.backup(tmp_path / "backup")
    assert not (tmp_path / "backup").exists()
    db.links[1].mend()
    assert state(db) == before


def test_a_write_that_does_not_need_the_missing_shard_goes_ahead(db):
    db.links[1].before = failing()
    graph = next(graph for graph in random_graphs(3, 9, "new") if shard_of(graph["id"], 3) != 1)
    assert db.query("INSERT INTO c $g", {"g": graph}).rows == [{"inserted": 1}]


def test_a_silent_shard_is_named_at_the_deadline_or_when_patience_ends(db, monkeypatch):
    db.links[2].silent = True
    with pytest.raises(cfgdb.Error, match=r"Shard 2 .* not answered.* limit of 0.5 s"):
        db.query(TOTAL, timeout=0.5)
    monkeypatch.setattr("cfgdb.server.shards.cluster.PATIENCE_SECONDS", 0.3)
    with pytest.raises(cfgdb.Error, match=r"Shard 2 .* not answered.* Nothing was changed"):
        db.query(RAISE)


def test_a_write_waits_for_its_turn_only_until_its_deadline(db):
    codes = []
    db.links[0].before = once(
        "matches", lambda: codes.append(failure(db.query, RAISE, timeout=0.1).code)
    )
    before = total(db)
    db.query(RAISE)
    assert (codes, total(db)) == (["deadline_exceeded"], before + 60)


def test_check_finds_a_shard_that_disagrees_with_the_coordinator(db):
    with db.links[2].shard._catalog.write() as writer:
        writer.delete("c", [0])
        writer.drop_index(writer.collection("c").descriptor)
    db.links[2].restart()
    assert [row["description"] for row in db.check()] == [
        "The shards do not hold the number of graphs on record.",
        "Shard 2 has another codebook.",
    ]


def test_a_deadline_stops_a_busy_shards_work(db, monkeypatch):
    stopped = Event()

    def endless(reads, statement):
        while not reads._context.control.flag[0]:  # What kernels poll.
            stopped.wait(0.01)
        stopped.set()

    monkeypatch.setattr("cfgdb.server.shards.reads.Reads.groups", endless)
    with pytest.raises(cfgdb.Error) as caught:
        db.query(TOTAL, timeout=1)
    assert caught.value.code == "deadline_exceeded"
    assert stopped.wait(30)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_write_whose_answer_was_lost_applies_once(db, restarts):
    before, link = total(db), db.links[0]

    def lose():
        if restarts:
            link.restart()
        raise ConnectionError

    link.after = once("apply", lose)
    assert db.query(RAISE).stats["notes"] == []
    assert total(db) == before + 60


def test_a_committed_write_is_completed_and_never_seen_in_part(db):
    before = total(db)
    db.links[1].before = failing("apply")
    (note,) = db.query(RAISE).stats["notes"]
    assert note.startswith("Shard 1 (on node bee) has yet to apply")
    for statement in (TOTAL, RAISE):
        with pytest.raises(cfgdb.Error, match="Shard 1"):
            db.query(statement)
    db.links[1].mend()
    assert total(db) == before + 60


def test_a_restarted_coordinator_completes_its_last_write(db, tmp_path):
    before = total(db)
    db.links[1].before = failing("apply")
    db.query(RAISE)
    db.close()
    with local.connect(tmp_path) as again:
        assert total(again) == before + 60
        assert again.check().rows == []


@pytest.mark.parametrize("task", ["stage", "apply"])
def test_a_refit_never_mixes_dictionaries(db, tmp_path_factory, task):
    refit, old = "CREATE INDEX ON c WITH (seed = 5, concepts = 3)", db.query(SEARCH).rows
    db.links[2].before = failing(task)
    if task == "stage":
        with pytest.raises(cfgdb.Error, match="Nothing was changed"):
            db.query(refit)
        assert db.query(SEARCH).rows == old
        db.links[2].mend()
        db.query(refit)
    else:
        assert db.query(refit)[0]["index_version"] == 2
        with pytest.raises(cfgdb.Error, match="Shard 2"):
            db.query(SEARCH)
        db.links[2].restart()  # Which loses the index that it had staged.
        db.links[2].mend()
    with cfgdb.connect(tmp_path_factory.mktemp("single")) as single:
        create(single, GRAPHS, seed=5, concepts=3)
        assert db.query(SEARCH).rows == single.query(SEARCH).rows != old
    assert db.check().rows == []


def test_writes_during_a_refit_are_in_the_new_index(db):
    db.links[0].after = once("stage", lambda: db.query("UPSERT INTO c $graphs", PARAMS))
    db.query("CREATE INDEX ON c WITH (seed = 5)")
    twins = db.query("SIMILAR TO $g WITHIN 0", {"g": PARAMS["graphs"][7] | {"id": "twin"}})
    assert "g7" in [row["id"] for row in twins]
    assert db.check().rows == []


def test_a_statement_reads_one_commit_of_every_shard(db):
    def overtake():
        for statement in (RAISE, "CREATE INDEX ON c WITH (seed = 5)", "DELETE FROM c WHERE true"):
            db.query(statement)

    before = db.query(SEARCH).rows
    db.links[1].before = once("search", overtake)
    assert db.query(SEARCH).rows == before
    db.query("CREATE COLLECTION d")
    db.query("DROP COLLECTION d")
    assert [len(link.shard._views) for link in db.links] == [2, 2, 2]  # Older commits were let go.


def test_a_statement_starts_again_if_a_restart_loses_its_commit(db):
    before, link = total(db), db.links[1]
    link.before = once("groups", lambda: (db.query(RAISE), link.restart()))
    assert total(db) == before + 60


def test_readers_beside_writers_see_whole_writes(db):
    before = total(db)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda at: total(db) if at % 3 else db.query(RAISE), range(90))
        assert {(each - before) % 60 for each in answers if isinstance(each, int)} == {0}
    assert total(db) == before + 30 * 60


def test_a_load_that_was_cut_off_says_so_and_can_be_repeated(db, tmp_path, monkeypatch):
    monkeypatch.setattr("cfgdb.engine.loading._BATCH_SIZE", 40)
    path, link = tmp_path / "m.smi", db.links[0]
    path.write_text("".join(f"{'C' * size}O\n" for size in range(1, 21)))
    link.after = once("apply", lambda: setattr(link, "before", failing()))
    with pytest.raises(cfgdb.Error, match=r"Shard 0 .* partly loaded"):
        db.load(path)
    link.mend()
    assert 0 < len(db.query("SELECT id FROM m")) < 20
    assert db.load(path).loaded == 20
    assert [row["id"] for row in db.query("SELECT id FROM m")] == [f"m:{n}" for n in range(1, 21)]


def test_a_lost_outdated_or_foreign_store_is_refused(db, tmp_path):
    own, aside, link = tmp_path / "shards" / "1", tmp_path / "aside", db.links[1]
    shutil.copytree(own, tmp_path / "old")
    db.query(RAISE)
    after = total(db)
    link.restart()
    own.rename(aside)
    for stand_in, complaint in (
        (None, "store is missing"),
        (tmp_path / "old", "old copy"),
        (tmp_path / "shards" / "0", "another shard's"),
    ):
        if stand_in:
            shutil.copytree(stand_in, own)
        with pytest.raises(cfgdb.Error, match=f"Shard 1 .*{complaint}"):
            total(db)
        link.restart()
        shutil.rmtree(own, ignore_errors=True)
    aside.rename(own)
    assert total(db) == after


def test_a_shard_prunes_by_the_threshold_that_another_has_found(db, monkeypatch):
    """A graph's twins are all on shard 0, and shard 1 is held up until it has heard of them."""
    twins = [GRAPHS[0] | {"id": f"t{n}"} for n in range(60) if shard_of(f"t{n}", 3) == 0][:10]
    db.query("INSERT INTO c $twins", {"twins": twins})
    shard, heard = db.links[1].shard, Event()
    serve, run = shard.serve, shard._run

    def overhear(request):
        reply = serve(request)
        if unpack(request)[1] == "poll" and np.array_equal(unpack(reply)["thresholds"], [0]):
            heard.set()
        return reply

    def held_up(task, *rest):
        assert task != "search" or heard.wait(30)
        return run(task, *rest)

    monkeypatch.setattr(shard, "serve", overhear)
    monkeypatch.setattr(shard, "_run", held_up)
    result = db.query(SEARCH)
    assert [row["distance"] for row in result] == [0] * 10
    assert result.stats["shards"][1]["candidates"] > 10
    assert result.stats["shards"][1]["solved"] == 0
