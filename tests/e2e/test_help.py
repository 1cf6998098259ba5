"""What a new user reads first."""

import re


def test_help_names_every_command_and_workload_on_one_screen(stoker):
    text = stoker("--help", text=True).out
    lines = text.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 100
    listed = "\n".join(line[35:] for line in lines if re.match(r"  [a-z]| {35}[a-z]", line))
    named = re.split(r",\s+|\n", listed)
    assert sorted(named) == sorted(topic.removeprefix("whatif ") for topic in stoker.help_topics())
