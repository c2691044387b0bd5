from concurrent.futures import ThreadPoolExecutor

from core.tree import compiling


def test_the_first_use_says_once_that_it_compiles(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(compiling, "CACHE_FOLDER", tmp_path / "kernels")
    assert not compiling.is_compiled(plane_only=True)
    with ThreadPoolExecutor() as threads:
        list(threads.map(compiling.compile_once, [False, True, False]))
    compiling.compile_once()
    assert compiling.is_compiled()
    assert capsys.readouterr().err.count("Compiling the engine") == 1
