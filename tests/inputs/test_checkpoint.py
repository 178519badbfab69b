"""--model, on folders, on a stand-in for the hub that the real client talks to, and on the hub."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from gguf_samples import WEIGHTS, written
from huggingface_hub import HfApi, constants, get_session
from safetensors import safe_open
from safetensors.numpy import save

from floatviz import InputError
from floatviz.inputs.checkpoint import locate, open_checkpoint
from floatviz.inputs.hub import hub_model
from floatviz.inputs.model_settings import prepare_to_run


def weights(*names):
    return save({name: np.ones(2, np.float32) for name in names})


def index(**shards):
    return json.dumps({"weight_map": shards}).encode()


MODELS = {
    "org/mistral": {
        "consolidated.safetensors": weights("old.a", "old.b"),
        "consolidated.safetensors.index.json": index(a="consolidated.safetensors"),
        "model-1.safetensors": weights("a"),
        "model-2.safetensors": weights("b"),
        "model.safetensors.index.json": index(a="model-1.safetensors", b="model-2.safetensors"),
        "original/model.safetensors": weights("older"),
        "pytorch_model.bin": b"",
    },
    "org/pipeline": {
        "unet/model.safetensors": weights("w"),
        "unet/model.fp16.safetensors": weights("w"),
        "vae/model.fp16.safetensors": weights("w"),
        "text/part.safetensors": weights("w"),
        "text/stray.safetensors": weights("w"),
        "text/model.safetensors.index.json": index(w="part.safetensors"),
    },
    "org/twins": {"one.safetensors": weights("a"), "two.safetensors": weights("a", "b")},
    "org/pickled": {"pytorch_model.bin": b""},
    "org/empty": {"README.md": b""},
    "org/cut": {"model.safetensors.index.json": index(a="gone.safetensors")},
    "org/garbled": {"model.safetensors.index.json": b"[", "a.safetensors": weights("a")},
    "org/walled": {"model.safetensors": weights("a")},
    "org/gated": {"model.safetensors": weights("a")},
}
NAMES = {
    "org/mistral": ["a", "b"],
    "org/pipeline": ["text/w", "unet/w", "vae/w"],
    "org/twins": ["one/a", "two/a", "two/b"],
}
REFUSALS = {
    "org/pickled": "is a pickle",
    "org/empty": "no .safetensors file",
    "org/cut": "lists “gone.safetensors”, but that file is missing",
    "org/garbled": "index.json” file is damaged",
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = unquote(urlsplit(self.path).path).removeprefix("/api/models").split("/")
        name, action, file = "/".join(parts[1:3]), "".join(parts[3:4]), "/".join(parts[5:])
        if self.server.is_down:
            self.answer(503)
        elif name not in MODELS:
            self.answer(404, {"X-Error-Code": "RepoNotFound"})
        elif action == "tree":
            files = [
                {"type": "file", "path": f, "size": len(MODELS[name][f]), "oid": "0"}
                for f in MODELS[name]
            ]
            self.answer(200, body=json.dumps(files).encode())
        elif action != "resolve":
            files = [{"rfilename": file} for file in MODELS[name]]
            about = {"id": name, "sha": "a" * 40, "siblings": files}
            self.answer(200, body=json.dumps(about).encode())
        elif name == "org/walled":
            self.answer(403, {"X-Error-Message": "This token may not read gated models."})
        elif name == "org/gated":
            self.answer(401, {"X-Error-Code": "GatedRepo", "X-Error-Message": "Please log in."})
        else:
            self.server.sent.add(file)
            body = MODELS[name][file]
            tag = hashlib.sha1(body).hexdigest()
            self.answer(200, {"X-Repo-Commit": "a" * 40, "ETag": tag}, body)

    do_HEAD = do_GET

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.sent, server.is_down = set(), False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)

        def stay_here(request):
            if not str(request.url).startswith(endpoint):
                pytest.fail(f"{request.url} is not the stand-in")

        monkeypatch.setitem(get_session().event_hooks, "request", [stay_here])
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
        server.shutdown()


def names(model):
    return list(open_checkpoint(locate(str(model))))


def saved(model, folder):
    for file, data in MODELS[model].items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_bytes(data)
    return folder


@pytest.mark.parametrize("model", NAMES)
def test_each_weight_is_read_once_from_a_folder_or_the_hub(model, hub, tmp_path_factory):
    assert names(saved(model, tmp_path_factory.mktemp("model"))) == names(model) == NAMES[model]


@pytest.mark.parametrize("model", REFUSALS)
def test_refusals_name_the_cause_from_a_folder_or_the_hub(model, hub, tmp_path_factory):
    for source in (saved(model, tmp_path_factory.mktemp("model")), model):
        with pytest.raises(InputError, match=REFUSALS[model]):
            names(source)


def test_only_the_indexed_shards_are_downloaded_and_the_rest_are_named(hub, caplog):
    locate("org/mistral")
    assert hub.sent == {"model.safetensors.index.json", *(f"model-{n}.safetensors" for n in "12")}
    assert "consolidated.safetensors and original/model.safetensors" in caplog.text


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://huggingface.co/org/mistral/", ["a", "b"]),
        ("huggingface.co/org/mistral/tree/main?library=transformers#top", ["a", "b"]),
        ("https://hf.co/org/mistral/blob/main/model.safetensors.index.json", ["a", "b"]),
        ("https://huggingface.co/org/mistral/tree/main/original", ["older"]),
        ("https://huggingface.co/org/twins/resolve/main/two.safetensors?download=true", ["a", "b"]),
    ],
)
def test_an_address_from_a_browser(hub, address, expected):
    assert names(address) == expected


def test_a_gguf_model_is_downloaded_whole_and_alone(hub, tmp_path, monkeypatch):
    names_of_files = ["q4-00001-of-00002.gguf", "q4-00002-of-00002.gguf", "q8.gguf"]
    files = {
        file: written(tmp_path / file, {f"w{number}": WEIGHTS}).read_bytes()
        for number, file in enumerate(names_of_files)
    }
    monkeypatch.setitem(MODELS, "org/several", files)
    monkeypatch.setitem(MODELS, "org/one", {"q8.gguf": files["q8.gguf"]})
    with pytest.raises(InputError, match=r"several .gguf files: q4-00001-of-00002.gguf and q8"):
        names("org/several")
    assert names(f"hf.co/org/several/blob/main/{names_of_files[0]}") == ["w0", "w1"]
    assert hub.sent == set(names_of_files[:2])
    assert names("org/one") == ["w2"]


def test_an_address_keeps_its_revision_and_may_lack_an_owner():
    assert hub_model("hf.co/gpt2/tree/refs%2Fpr%2F1/onnx") == ("gpt2", "refs/pr/1", "onnx")


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("org/gated", "Cannot access gated repo.*Please log in"),
        ("org/typo", "Repository Not Found"),
        ("org/walled", "may not read gated models"),
    ],
)
def test_the_hubs_reason_is_kept(hub, model, reason):
    with pytest.raises(InputError, match=reason):
        locate(model)


def test_an_earlier_download_serves_while_the_hub_is_down(hub):
    downloaded = locate("org/mistral")
    hub.is_down = True
    assert locate("org/mistral") == downloaded
    with pytest.raises(InputError, match="503"):
        locate("org/twins")


@pytest.mark.parametrize("path", ["./nowhere", "out/model.safetensors", "/no/such", "a/b/c", ""])
def test_a_missing_path_is_not_looked_for_on_the_hub(hub, path):
    with pytest.raises(InputError, match="no file or folder"):
        locate(path)


def test_a_missing_file_is_bad_input(tmp_path):
    for name in ("x.csv", "x.safetensors"):
        with pytest.raises(InputError, match="No such file"):
            open_checkpoint(tmp_path / name)


def test_a_real_model_reads_as_the_library_reads_it():
    try:
        HfApi().model_info("distilbert/distilgpt2")
    except Exception as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    folder = locate("https://huggingface.co/distilbert/distilgpt2/tree/main")
    found = open_checkpoint(folder)
    with safe_open(folder / "model.safetensors", "numpy") as file:
        assert set(found) == set(file.keys())
        for name in found:
            if ".h.1." in name:
                np.testing.assert_array_equal(found[name].read(), file.get_tensor(name))
    assert found["transformer.h.1.mlp.c_proj.weight"].shape == (3072, 768)


@pytest.mark.parametrize(
    ("typed", "inside"), [("org/own", ""), ("hf.co/org/own/tree/main/b", "b/")]
)
def test_running_a_model_fetches_its_settings_and_never_its_code(hub, monkeypatch, typed, inside):
    wanted = ["config.json", "tokenizer.json", "spiece.model"]
    files = dict.fromkeys([*wanted, "modeling_own.py", "pytorch_model.bin"], b"{}")
    files["model.safetensors"] = weights("w")
    monkeypatch.setitem(MODELS, "org/own", {inside + name: body for name, body in files.items()})
    folder = locate(typed)
    assert prepare_to_run(typed, folder) == (str(folder) if inside else "org/own")
    assert {file.name for file in folder.iterdir()} == {*wanted, "model.safetensors"}
    assert prepare_to_run(str(folder), folder) == str(folder)
