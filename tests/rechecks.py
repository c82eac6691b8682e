"""Turning off the checks that ask a system again, so that a test can count other requests."""


def no_check_before_a_run(monkeypatch):
    monkeypatch.setattr("raybench._study.freshness._doubt", lambda *_: None)


def no_second_asking(monkeypatch):
    monkeypatch.setattr("raybench._trials.predicting.ask_twice", lambda *_: {})


def no_rechecks(monkeypatch):
    no_check_before_a_run(monkeypatch)
    no_second_asking(monkeypatch)
