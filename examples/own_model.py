"""A model of your own, to a figure, a table and a significance.

It is the algebraic thawing of arXiv:2503.14743, with its b = 0.5.
"""

import wde_rs as wde


def w(a, w0, p):
    return -1 + (1 + w0) * a**p * (1.5 / (1 + 0.5 / a**3)) ** (1 - p / 3)


model = wde.Formula(w=w, lcdm={"w0": -1})
post = wde.Posterior(model, ["union3", "desi-dr2", "cmb-early"], parameters={"p": (0, 30)})
run = post.sample(seed=1)
run.plot(path="thawing.pdf")
print(run, run.significance(mocks=300), sep="\n")
