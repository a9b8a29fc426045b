import logging

from salnode.system import rate_limited_log


def test_warnings_are_limited_and_the_rest_counted(caplog, monkeypatch):
    monkeypatch.setattr(rate_limited_log, "WINDOW_S", 0)
    unlimited = rate_limited_log.RateLimitedLog(logging.getLogger("test"))
    unlimited.report("again")
    unlimited.report("again")
    assert caplog.messages == ["again", "again"]

    caplog.clear()
    monkeypatch.setattr(rate_limited_log, "WINDOW_S", 1000)
    limited = rate_limited_log.RateLimitedLog(logging.getLogger("test"))
    for length in range(100):
        limited.report(f"got {length} bytes")
    for length in range(100):
        limited.report("x" * (length + 1))
    assert caplog.messages[:2] == ["got 0 bytes", "x (and 99 earlier, not logged)"]
    assert len(caplog.messages) == rate_limited_log.MAX_LINES
