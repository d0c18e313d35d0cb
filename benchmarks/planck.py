"""The emulator against CAMB on fresh samples, where it is shipped and where it must retrain."""

import wde_rs as wde
from benchmarks.timing import table


def main():
    presets = ["quintessence-tanh", "generalized-gp", "desi-planck-bins", "planck2018-lcdm"]
    posts = {f"`{name}`": wde.Posterior.from_preset(name) for name in presets}
    planck = wde.Posterior.from_preset("planck2018-lcdm")
    posts["`desi-horndeski` with `planck2018`"] = wde.Posterior.from_preset(
        "desi-horndeski"
    ).replace(data=["pantheon-plus", "desi-dr2", "planck2018"])
    posts["`planck2018`, curved"] = planck.replace(parameters={"omk": (-0.1, 0.1)})
    posts["`planck2018`, wCDM"] = planck.replace(model=wde.WCDM())
    rows = []
    for name, post in posts.items():
        run = post.sample(seed=2)
        retrained = run.posterior.data != post.data
        # A second seed gives samples that no training or confirmation has seen.
        check = run.posterior.sample(seed=3).verify(60)
        shift = max(map(abs, check.shifts.values()))
        rows.append(
            [
                name,
                "yes" if retrained else "no",
                f"{check.errors['chi2']:.3f}",
                f"{shift:.3f}",
            ]
        )
    table(["Posterior", "Retrained", "Scatter in χ²", "Largest shift, σ"], rows)


if __name__ == "__main__":
    main()
