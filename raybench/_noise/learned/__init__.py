"""Typos as some people really make them, from a `profile` of their corrections.

`noise` first makes the errors of whole words (`word_errors`, with `word_odds`, `tokens` and
`sounds`), and then slips in the other words (`typist`, with `odds`, `places` and `placing`).
"""
