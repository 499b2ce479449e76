from hwsim.cli import common


def command() -> None:
    """List the paradigms, the hardware presets and the bundled data."""
    from hwsim import plugins
    from hwsim.data.bundled import CREDITS
    from hwsim.substrate import presets

    groups: dict[str, list[list[str]]] = {}
    for name, entry in sorted(plugins.registered("hwsim.paradigms").items()):
        try:
            facts = entry.load().FACTS
        except Exception as error:  # another package's fault should not hide the rest
            common.complain(f"cannot load the paradigm {name!r}: {error}")
            continue
        group = f"{facts.learning.capitalize()} learning, {facts.recall} recall"
        groups.setdefault(group, []).append([name, facts.title, facts.origin, facts.task])
    for group in sorted(groups, key=lambda title: (not title.startswith("Un"), title)):
        common.show_table(["paradigm", "name", "origin", "standard task"], groups[group], group)
    rows = [[name, preset["keys"]["kind"], preset["title"]] for name, preset in presets().items()]
    rows.sort(key=lambda row: row[1])
    common.show_table(["preset", "kind", "description"], rows, "Hardware")
    common.show_table(["name", "credit"], CREDITS.items(), "Data")
