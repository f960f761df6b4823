"""The measurements as the Markdown tables of docs/benchmarks.md."""


def markdown(heads, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [heads, ["---"] * len(heads), *rows])


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def ratio(value):
    return f"{value:.0f}×" if value >= 9.95 else f"{value:.1f}×" if value >= 0.995 else f"{value:.2f}×"


def against(value, goal):
    return ratio(value) if value >= goal else f"**{ratio(value)}**"


def peers(rows):
    def cells(row):
        ranked = sorted(row["peers"].items(), key=lambda item: item[1]["seconds"])
        best, ours = ranked[0][1], (row["native"], row["browser"])
        agreement = f"{ours[0]['estimate']:.3f} / {best['estimate']:.3f}"
        if best["error"]:
            agreement += f"; error {ours[0]['error']:.3f} / {best['error']:.3f}"
        return [
            row["name"],
            "; ".join(f"{name} {duration(peer['seconds'])}" for name, peer in ranked),
            *(
                f"{against(best['seconds'] / each['seconds'], goal)} ({duration(each['seconds'])})"
                for each, goal in zip(ours, row["goals"], strict=True)
            ),
            " / ".join(f"{goal:.2g}" for goal in row["goals"]),
            agreement,
        ]

    gap = max(abs(row["browser"]["estimate"] / row["native"]["estimate"] - 1) for row in rows)
    heads = ["Work", "Peers, natively", "Ours, native", "Ours, Chromium", "Goals", "Estimate, ours / fastest peer"]
    note = f"Our native and browser estimates differ by at most {gap:.0e}, relative."
    return f"{markdown(heads, map(cells, rows))}\n\n{note}"


def default(figures):
    def late(seconds, goal):
        return f"{seconds:.1f}" if seconds <= goal else f"**{seconds:.1f}**"

    def shown(measured, key, style):
        return format(measured[key], style) if key in measured else "–"

    def cells(name, own, larger):
        return [
            name,
            f"{own['rows']:,}",
            *(f"{own[key]:{style}} / {shown(larger, key, style)}" for key, style in natively.items()),
            *(f"{late(own[key], goal)} / {shown(larger, key, '.1f')}" for key, goal in (("first", 3), ("final", 10))),
        ]

    natively = {"splits": "d", "library": ".1f", "command": ".1f"}
    heads = ["Question", "Rows", "Splits", "Library", "Command", "Page, first result", "Page, final result"]
    return markdown(heads, [cells(name, *sizes) for name, sizes in figures.items()])


def page(startup, use, lesson):
    quick, pool, runs = use["responsiveness"], use["pool"], use["fifty_runs_mb"]
    shipped, plain, idle = startup["shipped"], startup["plain"], use["idle"]

    def times(*keys):
        return ", ".join(duration(quick[key]) for key in keys)

    def file(figures):
        return (
            f"{duration(figures['seconds'])}; peak {figures['peak_mb']:,.0f} MB, from {figures['idle_mb']:,.0f} MB idle"
        )

    speed_up = f"{pool['speed_up']:.2f}×; results {'identical' if pool['identical'] else 'DIFFER'}"
    rows = [
        [
            "Transferred before ready",
            f"{shipped['megabytes']:.1f} MB; plain wheels {plain['megabytes']:.1f} MB",
            "14 MB",
        ],
        [
            "First visit until ready",
            f"{duration(shipped['seconds'])}; {startup['ratio']:.2f} of plain wheels",
            "3 s; 0.5",
        ],
        ["Default fit of the 401(k) example, drawn", times("default_fit"), "5 s"],
        ["Change of level, covariance, subgroups", times("level", "covariance", "subgroups"), "200 ms"],
        ["Drawing the diagnostics", times("draw_diagnostics"), "The fit's time"],
        ["Export of LaTeX, PNG, report, rows", times("latex_table", "png_chart", "report", "rows"), "The fit's time"],
        ["Four repeats, two workers against one", speed_up, "1.6×"],
        ["The tab's memory on the landing page, untouched", f"{idle['landing']:,.0f} MB", "300 MB"],
        ["The same, once a pointer has moved", f"{idle['engine_started']:,.0f} MB", ""],
        ["The same, 10 s and 70 s after a fit", f"{idle['fitted']:,.0f} MB, {idle['left_alone']:,.0f} MB", ""],
        [
            "Default fit before that pause, and 2 s after it",
            f"{duration(idle['first_fit_seconds'])}, {duration(idle['fit_on_return_seconds'])}",
            "",
        ],
        [
            "The tab's memory, from run 100 to run 150",
            f"{runs['before']:,.0f} MB to {runs['after']:,.0f} MB",
            "No growth",
        ],
        ["Drop to lasso estimate, 100,000 × 12 (10 MB)", file(use["small_file"]), ""],
        ["Drop to lasso estimate, 1,000,000 × 12 (100 MB)", file(use["large_file"]), "20 s; 1,500 MB"],
        ["Lesson 2: first picture", duration(lesson["first_picture"]), "1 s"],
        ["Lesson 2: 200 replications", duration(lesson["finished"]), "15 s"],
        ["Lesson 2: longest gap between frames", duration(lesson["longest_frame"]), ""],
        [
            "Lessons 8 to 11: first picture",
            ", ".join(duration(each["first_picture"]) for each in lesson["designs"].values()),
            "1 s",
        ],
    ]
    return markdown(["What", "Measured", "Goal"], rows)


def reading(native, browser):
    rows = [
        [form, *(f"{duration(each[form])} ({ratio(each[form] / each['loadtxt'])})" for each in (native, browser))]
        for form in native
        if form != "loadtxt"
    ]
    return markdown(["File", "Native", "Chromium"], rows)


def design(figures):
    names = {"rows": "Separate rows", "panel": "A panel", "policy": "A policy change"}

    def cells(design, whole, times):
        opening, reading = map(min, zip(*times, strict=True))
        measured = f"{1000 * reading:.0f} ms"
        others = "Whole numbers" if whole else "Real numbers"
        return [names[design], others, f"{1000 * opening:.0f} ms", measured if reading < 0.1 else f"**{measured}**"]

    heads = ["Design", "Controls", "Opening the file", "Reading the design"]
    return markdown(heads, [cells(*case, times) for case, times in figures.items()])


def formats(figures):
    plain = figures["CSV"]

    def timed(each, key):
        return f"{duration(each[key])} ({ratio(each[key] / plain[key])})"

    rows = [
        [form, f"{each['file_mb']:.0f} MB", timed(each, "native"), timed(each, "seconds"), f"{each['peak_mb']:,.0f} MB"]
        for form, each in figures.items()
    ]
    return markdown(["Format", "File", "Reading, natively", "Drop to estimate", "Peak memory"], rows)


def beyond(figures):
    large = figures["large_fit"]
    imports = ", ".join(f"`import {name}` {duration(figures[f'import_{name}'])}" for name in ("numpy", "doubleml"))
    rows = [
        [
            "Lasso on 5,000,000 × 50",
            f"{duration(large['seconds'])}; peak memory {large['memory']:.2f}× the data (goal 2.5×)",
        ],
        ["`orthofit --help`", f"{duration(figures['help'])}; {imports}"],
        ["`orthofit fit` with the lasso, 10,000 × 12", duration(figures["fit_10000"])],
        ["The same, 1,000,000 × 12", duration(figures["fit_1000000"])],
    ]
    return markdown(["What", "Measured"], rows)
