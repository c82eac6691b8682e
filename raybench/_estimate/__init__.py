"""Estimating how many typos a text has, and learning them from corrections.

- An `estimate` comes from the texts' `corrections`, once `pairing` has checked them, or else from
  their `unknown_words`. `advice` turns it into a job's `noise`, and `traffic` is its use in a run.
- `learning` makes the profile that `_noise.learned` types with. It counts whole words that went
  wrong (`word_alignment`, `word_learning`), and then the `slips` in the other words (`alignment`).
"""
