"""A visitor without a browser: the websocket messages that Streamlit's page would send."""

import contextlib
import time
from urllib.parse import urlsplit

import websockets
from harness import numbered
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class Visitor:
    def __init__(self, socket):
        self.socket = socket
        self.page = self.page_hash = self.query = ""
        self.widgets = {}  # key: its id, and the fragment that it is in
        self.values = {}
        self.edits = 0
        self.cached = set()
        self.faults = []
        self.drawn = []  # in the last run: each element's kind, and its message

    @classmethod
    @contextlib.asynccontextmanager
    async def at(cls, url, **options):
        address = url.replace("http", "ws", 1) + "_stcore/stream"
        async with websockets.connect(
            address,
            subprotocols=["streamlit"],
            max_size=None,
            proxy=None,
            ping_interval=None,
            **options,
        ) as socket:
            yield cls(socket)

    async def open(self, link):
        """Follow a link. Like `change`, it returns the seconds until the run has ended."""
        parts = urlsplit(link)
        if (page := parts.path.strip("./")) != self.page:
            self.page, self.page_hash = page, ""
        self.query, self.values = parts.query, {}
        return await self._rerun("")

    async def change(self, key, **value):
        widget, fragment = self.widgets[key]
        self.values[widget] = value
        return await self._rerun(fragment)

    async def report(self, edit):
        """Make an edit on the page, as one of our own scripts would."""
        log = numbered([{"target": {"page": self.page or "bits"}, **edit}], self.edits)
        self.edits += 1
        return await self.change("shell", json_value=log)

    async def _rerun(self, fragment):
        request = BackMsg()
        state = request.rerun_script
        state.query_string, state.page_name, state.page_script_hash = (
            self.query,
            self.page,
            self.page_hash,
        )
        state.fragment_id = fragment
        state.cached_message_hashes.extend(self.cached)
        for widget, value in self.values.items():
            state.widget_states.widgets.add(id=widget, **value)
        self.drawn, started = [], time.perf_counter()
        await self.socket.send(request.SerializeToString())
        while self._is_running(ForwardMsg.FromString(await self.socket.recv())):
            pass
        return time.perf_counter() - started

    def _is_running(self, message):
        kind = message.WhichOneof("type")
        if message.metadata.cacheable:
            self.cached.add(message.hash)
        if kind == "page_info_changed":
            self.query = message.page_info_changed.query_string
        elif kind == "navigation":
            self.page_hash = message.navigation.page_script_hash
        elif kind == "delta" and (name := message.delta.new_element.WhichOneof("type")):
            element = getattr(message.delta.new_element, name)
            self.drawn.append((name, element))
            if name == "exception" or (name == "html" and 'class="problem"' in element.body[:80]):
                self.faults.append(f"{self.page}?{self.query}: {element}")
            elif widget := getattr(element, "id", None):
                if getattr(element, "set_value", False):  # the page would now show another value
                    self.values.pop(widget, None)
                self.widgets[widget.split("-", 2)[2]] = widget, message.delta.fragment_id
        return (
            kind != "script_finished" or message.script_finished == message.FINISHED_EARLY_FOR_RERUN
        )
