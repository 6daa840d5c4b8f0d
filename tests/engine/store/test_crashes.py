from tests.engine.store import crashes


def test_killed_writers_leave_whole_writes(tmp_path):
    acknowledged, found = crashes.kill_rounds(tmp_path, 3)
    assert 0 < acknowledged <= found


def test_two_processes_write_at_once(tmp_path):
    with crashes.start(tmp_path, 0, 3, 5) as one, crashes.start(tmp_path, 1, 3, 5) as other:
        promised = crashes.acknowledged([*one.stdout, *other.stdout])
    assert len(promised) == crashes.check(tmp_path, promised) == 10
