import os
import pickle
import unicodedata

import pytest

from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.hwp import archives
from hwpgt.hwp import refusals as limits
from hwpgt.hwp.sources import find_sources
from tests.hwp.stored import hwpx, zipped

NFD = unicodedata.normalize("NFD", "예산")


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def found(folder, *paths):
    """Each source's name, with its bytes or the code of its refusal."""
    results = {}
    for source in pickle.loads(pickle.dumps(find_sources(paths or [folder]))):
        try:
            content = source.read()
        except DocumentError as error:
            content = error.code
        results[source.path.removeprefix(f"{folder}/")] = content
    return results


def test_a_folder_as_people_keep_it(tmp_path):
    wanted = {
        "A.HWP": b"a",
        "[별지 1] 서식 (2).Hwpx": b"b",
        f"하위/{NFD}.hml": b"c",
        "copy.hwp": b"a",
    }
    clutter = ("~$A.hwp", ".~lock.A.hwp", "._A.hwp", "__MACOSX/A.hwp", "notes.txt", "A.pdf")
    write(tmp_path, wanted | dict.fromkeys(clutter, b"x"))
    (tmp_path / "하위" / "loop").symlink_to(tmp_path)
    (tmp_path / "folder.hwp").mkdir()
    assert found(tmp_path) == wanted
    assert found(tmp_path, tmp_path / "A.HWP", tmp_path, tmp_path / "하위" / "..") == wanted


def test_what_cannot_be_opened_is_listed_and_refused(tmp_path):
    (tmp_path / "dangling.hwp").symlink_to("nowhere")
    (tmp_path / "self.hwp").symlink_to("self.hwp")
    os.mkfifo(tmp_path / "pipe.hwp")
    write(tmp_path, {"cut.zip": zipped({"a.hwp": "a"})[:-30]})
    unreadable = ("dangling.hwp", "self.hwp", "pipe.hwp", "typo.hwp")
    expected = dict.fromkeys(unreadable, "unreadable") | {"cut.zip": "truncated"}
    assert found(tmp_path, tmp_path, tmp_path / "typo.hwp") == expected


def test_archives(tmp_path):
    document = hwpx()
    inner = zipped({"b.hwpx": document, "deep.zip": zipped({"c.hwp": "c"})})
    archive = zipped(
        {"폴더/a.hwp": "a", "__MACOSX/폴더/._a.hwp": "x", "in.zip": inner, "????.hwp": "k"}
    )
    write(
        tmp_path,
        {
            "all.ZIP": archive.replace(b"????", "예산".encode("cp949")),
            "photos.zip": zipped({"a.jpg": ""}),
            "renamed.zip": document,
        },
    )
    assert found(tmp_path) == {
        "all.ZIP/폴더/a.hwp": b"a",
        "all.ZIP/예산.hwp": b"k",
        "all.ZIP/in.zip/b.hwpx": document,
        "all.ZIP/in.zip/deep.zip": "too_large",
        "renamed.zip": document,
    }


def test_a_named_archive_without_documents_is_reported(tmp_path):
    write(
        tmp_path, {"word.hwpx": zipped({"word/document.xml": ""}), "photos.zip": zipped({"a": ""})}
    )
    assert found(tmp_path, tmp_path, tmp_path / "photos.zip").keys() == {"word.hwpx", "photos.zip"}


def test_oversized_files_and_members_are_not_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    write(tmp_path, {"a.hwp": bytes(1001), "z.zip": zipped({"b.hwp": bytes(1001)})})
    assert found(tmp_path) == {"a.hwp": "too_large", "z.zip/b.hwp": "too_large"}


def test_prints_match_whatever_the_case_and_normal_form(tmp_path):
    write(
        tmp_path, {"d/예산.hwp": b"", f"d/{NFD}.PDF": b"1", "d/v1.2.hwp": b"", "p/V1.2.pdf": b"2"}
    )
    write(tmp_path, {"d/v1.hwp": b"", "d/z.zip": zipped({"a.hwp": "", "a.pdf": "3"})})
    sources = find_sources([tmp_path / "d"], tmp_path / "p")
    assert [source.print and source.print.read() for source in sources] == [b"2", None, b"3", b"1"]
    assert find_sources([tmp_path / "d" / f"{NFD}.hwp"])[0].print.read() == b"1"


def test_nothing_to_read_is_the_user_s_mistake(tmp_path):
    with pytest.raises(HwpgtError, match="no HWP"):
        find_sources([tmp_path])
    with pytest.raises(HwpgtError, match="no such file"):
        find_sources([tmp_path / "typo"])


def test_an_archives_index_is_read_once_for_all_its_members_until_it_changes(tmp_path, monkeypatch):
    inner = zipped({f"{n}.hwp": str(n) for n in range(5)})
    write(tmp_path, {"all.zip": zipped({"in.zip": inner})})
    sources, opened, open_archive = find_sources([tmp_path]), [], archives.open_archive
    monkeypatch.setattr(archives, "open_archive", lambda f: opened.append(f) or open_archive(f))
    assert [source.read() for source in sources] == [b"0", b"1", b"2", b"3", b"4"]
    assert len(opened) <= 2
    write(tmp_path, {"all.zip": zipped({"in.zip": zipped({"0.hwp": "new"})})})
    assert sources[0].read() == b"new"
