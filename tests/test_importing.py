import gc

import pytest

from cohortsift.importing import imported


def test_the_collector_rests_during_an_import_and_is_left_as_it_was(tmp_path, monkeypatch):
    (tmp_path / "watches_gc.py").write_text("import gc\nwas_on = gc.isenabled()")
    monkeypatch.syspath_prepend(tmp_path)
    assert not imported("watches_gc").was_on
    with pytest.raises(ImportError):
        imported("watches_nothing")
    assert gc.isenabled() and gc.get_freeze_count() < 1000  # Python 3.12 has some of its own.
