"""From stored predictions to results, curves and verdicts. Needs no torch, Ray or data files.

- The results: `cells` reads each from the store, `results` holds a job's, and `curves` groups them
  by level. `bootstrap` and `intervals` give every figure its interval.
- One comparison of two sets of `answers`: `comparison` is the method, and `comparing` applies it to
  results, with a person's `reviews` and what a system changes by `chance`.
- Why answers break: `pairs` lines up clean and noisy answers for `breakage`, `causes`, `patterns`,
  `slices` and `examples`. `typos` and `excerpts` describe the texts, and `replies` the faults.
- What to ship: `decision` rests on `ranking`, and on a defence's `corrections` and `rewrites`.
  `shortfalls` and `contradiction` find a useless system. `summary`, `thresholds` and `agreement`
  add single figures.
- The gate: `checks`, and the `approved` answers that a release is held to.
- For commands: `selecting` and `setups` pick results by options, `commands` spells out a command
  to paste, and `usage` gives the code that runs a system as it was scored.
"""
