"""One evaluation: beside the peers and NumPy; its gradient; and on two threads."""

import wde_rs as wde
from benchmarks import with_numpy
from benchmarks.timing import least, peer, per_walker, table, walkers


def on_threads(post, count):
    """The time on one thread over the time on two, in alternating rounds."""
    points, times = walkers(post, count), {1: [], 2: []}
    for threads in [1, 2] * 5:
        wde.set_threads(threads)
        times[threads].append(least(lambda: post(points), 0.05))
    return f"{min(times[1]) / min(times[2]):.2f}"


def main():
    wde.set_threads(1)
    names = ["desi-w0wa", "desi-bins", "desi-planck-bins", "quintessence-tanh", "desi-horndeski"]
    posts = {name: wde.Posterior.from_preset(name) for name in names}
    batches = {name: walkers(post, 256) for name, post in posts.items()}
    ours = {name: per_walker(post, batches[name]) for name, post in posts.items()}

    rows = []
    for name, post in posts.items():
        points, alone = batches[name], per_walker(post, batches[name][:1])
        gradients = (
            per_walker(post.gradient, points) / ours[name],
            per_walker(post.gradient, points[:1]) / alone,
        )
        rows.append(
            [
                f"`{name}`",
                f"{1e6 * ours[name]:.2f}",
                f"{1e6 * alone:.1f}",
                "{:.1f}, {:.1f}".format(*gradients),
            ]
        )
    table(["Preset", "µs a walker, of 256", "µs alone", "Gradient over value: of 256, alone"], rows)

    others = []
    for name in ("cosmologix", "cosmofit", "cobaya"):
        report = peer(name, "likelihood")[1]
        others.append((f"{name} {report['version']}", "desi-w0wa", report["seconds_per_walker"]))
    points = batches["desi-bins"]
    batched = with_numpy.build(posts["desi-bins"], points)
    assert abs(batched(points) - posts["desi-bins"](points)).max() < 0.02
    others.append(("Our algorithm in NumPy", "desi-bins", per_walker(batched, points)))
    rows = [
        [who, f"`{name}`", f"{1e6 * t:,.1f}", f"{float(f'{t / ours[name]:.2g}'):,g}"]
        for who, name, t in others
    ]
    table(["Code", "Posterior", "µs a walker", "Times ours"], rows)

    counts = [1, 32, 256, 1024, 2048, 4096, 100_000]
    rows = [
        [f"`{name}`", *(on_threads(posts[name], count) for count in counts)]
        for name in (*names[:2], names[-1])
    ]
    table(["Gain from two threads, by walkers", *(f"{count:,}" for count in counts)], rows)


if __name__ == "__main__":
    main()
