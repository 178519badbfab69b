"""Live rooms without a browser: their rules, their limits, and their routes on a real server."""

import asyncio
import csv
import io
import json
import random
import time

import msgspec
import pytest
from harness import serve
from phones import Phone, request

from floatviz import InputError
from floatviz.server.rooms import directory, keys, links, reports, room
from floatviz.server.rooms.directory import Directory
from floatviz.server.rooms.record import MAX_PHONES, MAX_ROUNDS, Cue, Record, Reveal
from floatviz.server.rooms.refusals import Refusal
from floatviz.server.rooms.room import Room

QUESTION = Cue(lesson="Bits", step=1, question="Is `0.1` exact?", choices=("Yes", "No"))
REVEAL = msgspec.structs.replace(QUESTION, reveal=Reveal(answer="B", explanation="It repeats."))

KEY = "1800000000-000102030405060708090a0b0c0d0e0f"
RECORD_VERSION_1 = {
    "version": 1,
    "cue": {
        "lesson": "Bits",
        "step": 1,
        "heading": "",
        "intro": "",
        "listings": [],
        "has_picture": False,
        "question": "Is `0.1` exact?",
        "choices": ["Yes", "No"],
        "reveal": {"answer": "B", "explanation": "It repeats.", "link": None},
    },
    "rounds": [
        {
            "id": "0123456789ab",
            "topic": "9a467c2679571cfb",
            "lesson": "Bits",
            "step": 1,
            "question": "Is 0.1 exact?",
            "choices": ["Yes", "No"],
            "answer": "B",
            "is_open": False,
            "ballots": "A-B",
        }
    ],
    "voters": ["aaaaaaaaaaaa", "bbbbbbbbbbbb", "cccccccccccc"],
    "sent": "sum?n=5",
    "is_closed": False,
}


def in_a_loop(test):
    """A room needs a running event loop."""

    def run(monkeypatch):
        asyncio.run(test(monkeypatch))

    return run


def opened(cue=QUESTION):
    return Room(keys.new_key(), "hall", Record().following(cue))


def vote(live, device, letter):
    live.vote(device, live.record.rounds[-1].id, letter)


def table(record):
    return list(csv.reader(io.StringIO(reports.as_csv(record).decode("utf-8-sig"))))


async def status_of(attempt):
    with pytest.raises(Refusal) as refused:
        await attempt
    return refused.value.status


def test_what_a_browser_keeps_of_a_room_opens_in_every_release():
    record = msgspec.convert(RECORD_VERSION_1, Record)
    assert json.loads(msgspec.json.encode(record)) == RECORD_VERSION_1
    assert [each.counts for each in record.rounds_on_screen] == [{"A": 1, "B": 1}]
    assert (keys.code_of(KEY), keys.ticket_of(KEY), keys.voter_of(KEY, "device")) == (
        "T58K7V",
        "56299e5e6f5d",
        "2363efd35ed9",
    )


@in_a_loop
async def test_any_lecture_is_counted_as_a_plain_tally_counts_it(_):
    """Moves, votes, second rounds and restarts at random, beside a dict for each round."""
    for seed in range(30):
        draw, live, tally = random.Random(seed), opened(), {}
        for _ in range(150):
            action = draw.choice(["move", "again", "restart", *["vote"] * 6])
            rounds = live.record.rounds_on_screen
            if action == "move":
                cue = msgspec.structs.replace(
                    draw.choice([QUESTION, REVEAL]), step=draw.randint(1, 6)
                )
                live.steer(live.record.following(cue))
            elif action == "again" and rounds:
                twice = live.record.asking_again(rounds[-1].id).asking_again(rounds[-1].id)
                assert len(twice.rounds_on_screen) <= len(rounds) + 1
                live.steer(twice)
            elif action == "restart":
                kept = msgspec.json.encode(live.record)
                live = Room(live.key, "hall", msgspec.json.decode(kept, type=Record))
            elif rounds:
                target, device = draw.choice(rounds), f"phone {draw.randrange(8)}"
                letter = draw.choice("AB")
                if target is rounds[-1] and target.is_open:
                    assert live.record.cue.reveal is None
                    live.vote(device, target.id, letter)
                    tally.setdefault(target.id, {})[device] = letter
                else:
                    with pytest.raises(Refusal, match="Voting had closed"):
                        live.vote(device, target.id, letter)
        assert {each.id: each.counts for each in live.record.rounds if each.has_votes} == {
            name: {letter: list(votes.values()).count(letter) for letter in "AB"}
            for name, votes in tally.items()
        }


@in_a_loop
async def test_phones_are_told_nothing_of_the_votes_or_the_answer_before_the_reveal(_):
    live = opened()
    vote(live, "one", "A")
    live.steer(live.record.following(REVEAL))
    told = reports.for_phones(live.record)["reveal"]
    assert (told["answer"], told["counts"]) == ("B", {"A": 1, "B": 0})

    live.steer(live.record.following(QUESTION))
    assert reports.for_phones(live.record)["round"] is None  # going back reopens nothing
    live.steer(live.record.asking_again(live.record.rounds[-1].id))
    vote(live, "one", "B")
    unasked = reports.for_phones(Record().following(QUESTION))
    assert reports.for_phones(live.record) | {"round": None} == unasked | {"round": None}


@in_a_loop
async def test_a_slide_an_open_question_and_a_click_through_leave_no_round(_):
    record = Record()
    for cue in (Cue(lesson="Bits", heading="Welcome"), Cue(question="Why?"), QUESTION, REVEAL):
        record = record.following(cue)
        assert bool(record.rounds) == (cue == QUESTION)
    assert record.following(QUESTION).open_round


@in_a_loop
async def test_every_text_in_the_csv_stays_text_in_a_spreadsheet(_):
    choices = ("=1+1", "-0", "1/3", "0.100000001490116119384765625", '@x, "é"\n2³')
    live = opened(Cue(lesson="=cmd()", step=2, question="+*What*?", choices=choices))
    vote(live, "one", "C")
    live.steer(live.record.asking_again(live.record.rounds[-1].id))
    head, *rows = table(live.record)
    assert head == ["lesson", "question", "round", "choice", "right", "votes"]
    assert rows[2] == ["Lesson: =cmd()", "Step 2: +What?", "1", "C: 1/3", "", "1"]
    assert [row[3] for row in rows[3:]] == [f"D: {choices[3]}", 'E: @x, "é" 2³']
    assert rows[0][3] == "A: =1+1"


@in_a_loop
async def test_a_room_at_its_limits_refuses_more_and_can_still_be_brought_back(_):
    long = "\N{GRINNING FACE}" * 3_000
    live = opened(Cue(lesson=long, question=long, choices=(long,) * 6))
    for seat in range(MAX_PHONES):
        vote(live, f"phone {seat}", "A")
    with pytest.raises(Refusal, match="full"):
        vote(live, "one too many", "A")
    for _ in range(MAX_ROUNDS + 1):
        live.steer(live.record.asking_again(live.record.rounds[-1].id))
        vote(live, f"phone {MAX_PHONES - 1}", "F")
    assert len(live.record.rounds) == MAX_ROUNDS
    assert live.record.following(QUESTION).open_round is None
    kept = msgspec.json.encode(live.record)
    assert len(kept) < 2 * 2**20 and msgspec.json.decode(kept, type=Record) == live.record


@in_a_loop
async def test_phones_connect_afresh_when_their_presenter_has_gone_elsewhere(monkeypatch):
    monkeypatch.setattr(room, "PRESENTER_SILENT_SECONDS", 0)
    assert len([event async for event in opened().events("one")]) == 1


def quick_directory(monkeypatch):
    monkeypatch.setattr(keys, "code_of", lambda key: key[-6:])
    monkeypatch.setattr(directory, "GUESSER_WAITS_SECONDS", 0)
    rooms = Directory()

    async def open_from(address):
        key = keys.new_key()
        return key[-6:], await rooms.open(key[-6:], key, address, Record())

    return rooms, open_from


@in_a_loop
async def test_guessing_stops_a_stranger_but_cannot_lock_a_class_out(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(directory, "monotonic", lambda: now[0])
    rooms, open_from = quick_directory(monkeypatch)
    code, live = await open_from("lectern")
    for address in ("stranger", "hall"):
        for _ in range(100):  # a whole class misreads the code in the same way
            assert await status_of(rooms.ticket_for("misread", address)) == 404
        for guess in range(1, directory.MAX_WRONG_CODES):
            assert await status_of(rooms.ticket_for(f"guess {guess}", address)) == 404
        assert await status_of(rooms.ticket_for("another", address)) == 429
        assert await status_of(rooms.ticket_for(code, address)) == 429

    rooms.admit(rooms.for_phone(code, live.ticket), "hall")  # one phone scans the QR code
    assert await rooms.ticket_for(code, "hall") == live.ticket
    assert await status_of(rooms.ticket_for(code, "stranger")) == 429
    now[0] += directory.WRONG_CODES_COUNT_FOR_SECONDS + 1
    assert await rooms.ticket_for(code, "stranger") == live.ticket


@in_a_loop
async def test_rooms_are_limited_and_only_idle_ones_give_way(monkeypatch):
    rooms, open_from = quick_directory(monkeypatch)
    held = [await open_from("campus") for _ in range(directory.MAX_ROOMS_FROM_AN_ADDRESS)]
    assert await status_of(open_from("campus")) == 503
    held += [await open_from(f"home {n}") for n in range(len(held), directory.MAX_ROOMS)]
    assert await status_of(open_from("late")) == 503

    (_, deserted), (code, attended) = held[:2]
    stream = attended.events("one")
    await anext(stream)
    for each in (deserted, attended):
        each.heard_at -= directory.GIVES_WAY_AFTER_SECONDS + 1
    await open_from("late")
    assert await status_of(open_from("later")) == 503
    assert rooms.for_phone(code, attended.ticket) is attended


@in_a_loop
async def test_a_room_expires_and_no_restart_revives_it(monkeypatch):
    rooms, open_from = quick_directory(monkeypatch)
    code, live = await open_from("hall")
    tomorrow = time.time() + keys.MAX_HOURS * 3600 + 1
    assert not keys.is_key(f"{int(tomorrow)}-{'0' * 32}")
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert await status_of(rooms.ticket_for(code, "hall")) == 410
    assert await status_of(anext(live.events("one"))) == 410
    assert await status_of(Directory().open(code, live.key, "hall", live.record)) == 410


def test_a_link_for_the_room_leads_only_to_a_page_of_the_app():
    assert links.checked("sum?n=5&present=1&values=1+2") == ("Sum", "sum?n=5&values=1%202")
    assert links.checked("?x=1/3") == links.checked("./?x=1/3") == ("Bits", "./?x=1/3")
    too_long = "sum?values=" + "1" * links.MAX_LINK_CHARACTERS
    for link in ("//other.test/sum", "https://other.test", "javascript:1", "../sum", too_long):
        with pytest.raises(InputError):
            links.checked(link)


@pytest.fixture(scope="module")
def url():
    with serve() as server:
        yield server.url


async def open_room(url):
    """The room's names, and a function that steers it."""
    _, names = await request(url, "POST", "rooms/key", {})
    path, key = f"rooms/{names['code']}", {"Floatviz-Key": names["key"]}
    _, state = await request(url, "PUT", f"{path}/record", {}, key)

    async def steer(headers=key, **order):
        whole = msgspec.json.encode({"life": state["life"], "changes": 0, **order})
        return await request(url, "POST", f"{path}/steer", whole, headers)

    return names, steer


def test_only_the_key_steers_a_room_or_claims_its_code(url):
    async def attempt():
        names, steer = await open_room(url)
        _, unopened = await request(url, "POST", "rooms/key", {})
        for other in ("", names["ticket"], names["code"], unopened["key"], "é"):
            assert (await steer({"Floatviz-Key": other}, close=True))[0] == 404
        # A code that the server does not hold, as after a restart.
        claim = f"rooms/{unopened['code']}/record"
        assert (await request(url, "PUT", claim, {}, {"Floatviz-Key": names["key"]}))[0] == 403

        phone, outsider = Phone(url, names["code"]), Phone(url, names["code"])
        assert names["key"] not in str(await phone.join())
        assert (await outsider.listen("0" * 12))["status"] == 404
        await steer(cue=QUESTION)
        await phone.hear()
        assert [await phone.vote(letter) for letter in ("A", "B", "C", "AB")] == [
            204,
            204,
            400,
            400,
        ]
        assert (await steer(cue=REVEAL))[1]["rounds"][0]["counts"] == {"A": 0, "B": 1}
        assert await phone.vote("A") == 409
        assert (await steer(close=True))[1]["hasEnded"]
        assert (await request(url, "POST", f"rooms/{names['code']}/enter", {}))[0] == 410

    asyncio.run(attempt())


def test_wrong_codes_are_counted_by_the_address_that_the_proxy_names(url):
    def enter(code, address):
        proxied = {"X-Forwarded-For": address}
        return asyncio.run(request(url, "POST", f"rooms/{code}/enter", {}, proxied))[0]

    assert {enter(n, "192.0.2.1") for n in range(directory.MAX_WRONG_CODES)} == {404}
    assert (enter("BBBBBB", "192.0.2.1"), enter("BBBBBB", "192.0.2.2")) == (429, 404)


@pytest.mark.parametrize(
    ("path", "contents", "headers", "status"),
    [
        ("rooms/key", {}, {"Host": "rebound.test"}, 403),
        ("rooms/key", {}, {"Content-Type": "text/plain"}, 415),
        ("rooms/BBBBBB/vote", b"\xff{", {}, 400),
        ("rooms/BBBBBB/vote", b" " * 2_000, {}, 413),
        ("rooms/BBBBBB/steer", b'{"x":' + b"[" * 100_000, {}, 400),
        ("rooms/counts", {"version": 2}, {}, 400),
        ("rooms/counts", {"sent": "\ud800"}, {}, 400),
        ("rooms/invitation", {"root": "javascript:1", "code": "", "ticket": ""}, {}, 400),
    ],
    ids=["host", "form", "not JSON", "large", "deep", "version", "surrogate", "root"],
)
def test_a_bad_request_is_refused(url, path, contents, headers, status):
    assert asyncio.run(request(url, "POST", path, contents, headers))[0] == status


def test_the_phones_page_is_one_small_file(url):
    status, page = asyncio.run(request(url, "GET", "join"))
    assert status == 200 and len(page) <= 50_000
    assert b" src=" not in page and b"stylesheet" not in page
