"""What differs on Windows, with its rules put in place of this system's."""

import ntpath
import os
from pathlib import Path

from zerog_bench.system.files import atomic, relative


def test_a_path_on_another_drive_stays_whole(monkeypatch):
    monkeypatch.setattr(os.path, "relpath", ntpath.relpath)
    assert relative(r"D:\env\model.py", r"C:\work") == r"D:\env\model.py"
    assert relative(r"C:\env\model.py", r"C:\work") == r"..\env\model.py"


def test_a_folder_takes_the_place_of_an_empty_one(tmp_path, monkeypatch):
    def replace(source, destination):
        if Path(destination).is_dir():
            raise PermissionError
        source.rename(destination)

    monkeypatch.setattr(Path, "replace", replace)
    with atomic(tmp_path) as scratch:
        scratch.mkdir()
        (scratch / "file").touch()
    assert (tmp_path / "file").exists()
