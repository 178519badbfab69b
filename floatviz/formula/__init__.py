"""Code in low precision: step by step, over a range, or repeated.

| Stage | Modules |
|---|---|
| Text to statements | `syntax`, with grammar.lark; `languages` says whose rules apply |
| Statements to instructions | `compiler` and `functions`; `builder` and `libraries` the rules |
| What each operation is | `operations`, made of `rationals` and `recipes` |
| With rounding | `machine` for single numbers, and `arrays` for many |
| Without | `truth`, on `reals` and `bounds` |
| The story | `tracing` and `vectors` make the `steps`; `blame` and `fixes` run experiments |
"""
