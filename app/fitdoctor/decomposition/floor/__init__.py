"""The floor of a table: the lowest error that any model could reach on its columns.

`design` says which rows each fit sees, `models` fits seven unlike models, `blend` averages them and scores the average
on held-out rows, and `excess` estimates how much of that error a perfect model would not make.
"""
