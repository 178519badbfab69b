import pytest
from PIL import Image

from floatviz.exact.errors import InputError
from floatviz.teaching.pictures import MAX_PICTURE_BYTES, find, read_picture

SVG = '<svg xmlns="http://www.w3.org/2000/svg"/>'


def found(folder, name):
    return find(read_picture(folder, name, "A picture"))


@pytest.mark.parametrize("format", ["png", "jpeg", "gif", "webp"])
def test_a_picture_is_known_by_its_contents(tmp_path, format):
    Image.new("RGB", (3, 2)).save(tmp_path / "saved.png", format)
    assert found(tmp_path, "saved.png").media_type == f"image/{format}"


@pytest.mark.parametrize("name", ["my plots/é.SVG", "./my plots/é.SVG", "my plots\\é.SVG"])
def test_a_path_may_be_written_in_any_usual_way(tmp_path, name):
    (tmp_path / "my plots").mkdir()
    doctype = '<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd">'
    (tmp_path / "my plots/é.SVG").write_text(f'<?xml version="1.0"?>{doctype}{SVG}', "utf-8-sig")
    assert found(tmp_path, name).media_type == "image/svg+xml"


@pytest.mark.parametrize(
    "name",
    ["../a.png", "b/../../a.png", "..\\a.png", "/a.png", "C:\\a.png", "https://b/a.png", "a\0.png"],
)
def test_a_path_that_leaves_the_folder_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="a file inside the lesson's folder"):
        read_picture(tmp_path, name, "A picture")


def test_a_symbolic_link_is_followed_only_within_the_folder(tmp_path):
    folder = tmp_path / "lessons"
    folder.mkdir()
    for place in (tmp_path, folder):
        (place / "a.svg").write_text(SVG)
    (folder / "near.svg").symlink_to("a.svg")
    (folder / "far.svg").symlink_to("../a.svg")
    (folder / "up").symlink_to("..")
    (tmp_path / "course").symlink_to(folder)
    assert found(tmp_path / "course", "near.svg").path == (folder / "a.svg").resolve()
    for name in ("far.svg", "up/a.svg"):
        with pytest.raises(InputError, match="outside the lesson's folder"):
            found(folder, name)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.png", None, "is not in the lesson's folder"),
        ("a.png", b"", "is not a PNG"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", "is not a PNG"),
        ("a.png", b"<html></html>", "is not a PNG"),
        ("a.pdf", b"%PDF-1.7", "is not a PNG"),
        ("a.svg", b"", "does not begin as an SVG"),
        ("a.svg", b"<svg/>", "does not begin as an SVG"),
        ("a.svg", b'<?xml version="1.0" encoding="odd"?><svg/>', "does not begin as an SVG"),
        ("a.png", bytes(MAX_PICTURE_BYTES + 1), "takes 10,000,001 bytes"),
    ],
    ids=lambda value: str(value[:12] if value else value),
)
def test_an_unfit_file_is_named_with_the_cause(tmp_path, name, contents, cause):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    with pytest.raises(InputError, match=f"^The picture “{name}” {cause}"):
        found(tmp_path, name)


def test_the_pixels_are_limited(tmp_path):
    Image.new("1", (10_000, 5_000)).save(tmp_path / "most.png")
    Image.new("1", (10_000, 5_001)).save(tmp_path / "more.png")
    assert found(tmp_path, "most.png").media_type == "image/png"
    with pytest.raises(InputError, match="more than 50,000,000 pixels"):
        found(tmp_path, "more.png")


def test_a_changed_file_is_another_edition(tmp_path):
    (tmp_path / "a.svg").write_text(SVG)
    before = found(tmp_path, "a.svg").edition
    (tmp_path / "a.svg").write_text(SVG + "\n")
    assert found(tmp_path, "a.svg").edition != before
