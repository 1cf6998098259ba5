"""The manual's links lead somewhere, and its commands, with those of --help, work.

The real program parses every command. Those that need no other machine then run, made small, and
every metric that they give must be declared.
"""

import itertools
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import traced_job
from conftest import ROOT, Stoker
from manual_lists import generated_part, listed_keys, undeclared_metrics

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.S | re.M)
DIVISIONS = ("closed", "open", "whatif")
ACTIONS = ("datasize", "datagen", "run", "search", "configview")
MLPSTORAGE_FLAGS = {"--closed", "--open", "--file", "--object", "--param", "--what-if"}
OTHER_PROGRAMS_FLAGS = {"--mca", "--prefix", "--sparse", *MLPSTORAGE_FLAGS}

# Commands that are only parsed, by what they would need.
NOT_RUN = {
    "words in place of the dots": r"\.\.\.|\$",
    "other hosts, a server or a meter": r"--host|\bobject\b|s3://|milvus|--power",
    "the reader's own files or commands": r"--config-file|--vector-file|/data/photos|--between-phases",
    "the reader's own model": r"--own-weights",
    "hours; test_guides.py and others run these small": r"^(suite|mix) (?!small|.*--print)",
    "a certain run or night": r"\d{8}_\d{6}|@\d{4}-",
    "the reference's results": r"published/",
}

# What the examples take to be there already.
SUPPLIED = {
    "system.yaml": "configs/systems/ha-pair.yaml",
    "my-array.yaml": "configs/plans/ha-pair.yaml",
    "results": "results",
    "gen4-pair": "results",
    "gen5-box": "results",
    "/srv/results": "results",
    "/var/lib/stoker": "results",
    "ha-pair.yaml": "configs/systems/ha-pair.yaml",
    "gen5-box.yaml": "configs/systems/gen5-box.yaml",
    "rehearsal": "results",
    "gen4": "results",
    "gen5": "results",
    "results-official": "results",
}

# A later flag replaces an earlier one.
SMALL = {
    "training": "--params dataset.num_files_train=64 dataset.record_length_bytes=8192 reader.batch_size=1 "
    "dataset.record_length_bytes_stdev=0 train.epochs=1 train.computation_time=0.001 checkpoint.scale=1e-7 "
    "checkpoint.steps_between_checkpoints=4",
    "checkpointing": "--scale 1e-7 -ncw 1 -ncr 1 --params checkpoint.time_between_checkpoints=0",
    "kvcache": "--scale 1e-4 --duration 0.2 --trials 1 --inter-option-delay 0",
    "trace": "--scale 1e-4 --warm 10 --speed 100 --duration 0.2",
    "vectordb": "--num-vectors 300 --dimension 16",
    "modelload": "--scale 1e-5",
    "replay": "",
    "scratch": "--duration 0.2 --working-set 4MiB",
    "io": "--size 1MiB",
    "precondition": "--size 4MiB --round-time 0.02 --max-time 0.3",
    "quick": "--duration 1",
    "doctor": "--size 16MiB --duration 0.02",
}
SMALL_SEARCH = {
    "training": "--probe-time 0.05 -ma 2",
    "vectordb": "--probe-time 0.05 --max-clients 2",
    "io": "--probe-time 0.02 --max-depth 4",
    "kvcache": "--probe-time 0.1 --max-users 2 --scale 1e-4",
    "trace": "--probe-time 0.1 --max-copies 2 --warm 10 --speed 100 --scale 1e-4",
}


def commands_in(script):
    """The words after `stoker` in each line of a shell script, up to a pipe or a redirection."""
    for line in script.replace("\\\n", " ").splitlines():
        found = re.search(r"(?:^|[ (])(?:build/)?stoker +([a-z-].*)", line.split(" #")[0])
        if found and not line.lstrip().startswith("#"):
            words = shlex.shlex(found[1], posix=True, punctuation_chars=True)
            words.whitespace_split = True
            command = []
            for word in words:
                if word[:1] in "|&;<>)":
                    break
                command.append(word)
            yield command


def own_words(words):
    """Less those of the job that `capture` runs."""
    return list(itertools.takewhile(lambda word: word != "--", words))


def commands_of(page):
    scripts = [text for language, text in FENCE.findall(page.read_text()) if language in ("", "sh")]
    return list(commands_in("\n".join(scripts)))


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+://)([^)\s]+)\)", prose_of(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    # The paths of the checkout that it names, too.
    folders = "accelerators|cli|cmake|configs|engine|examples|reporting|runner|scripts|tests|workloads"
    paths = re.findall(rf"(?<![\w/.-])((?:{folders})/[a-z0-9_./-]*[a-z0-9/])(?=[` \n])", page.read_text())
    assert broken + [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[\w/-]+\.md)", PAGES[0].read_text()))
    assert {str(page.relative_to(ROOT)) for page in PAGES[1:]} <= linked


@pytest.mark.parametrize("topic", ["findings", "metrics"])
def test_the_lists_are_the_programs_own(stoker, topic):
    assert generated_part(topic) == stoker(f"man {topic}", text=True).out, (
        f"Regenerate it: sed -i '/^<!-- The rest/q' docs/reference/{topic}.md "
        f"&& stoker man {topic} >> docs/reference/{topic}.md"
    )


def test_no_two_kinds_of_finding_share_an_id(stoker):
    ids = listed_keys(stoker("man findings", text=True).out)
    assert "cache_served" in ids
    assert {one for one in ids if ids.count(one) > 1} == set()


def test_a_metric_that_is_not_declared_is_caught():
    metrics = {"client": {"cpu_s": 1, "cpu_z": 1}, "epochs": [{"au_percent": 1, "au_precent": 1}], "qqs": 1}
    assert undeclared_metrics({"metrics": metrics}) == {"client.cpu_z", "au_precent", "qqs"}


class Reader:
    """Types commands in a folder of its own, which also stands for the root of every absolute path."""

    def __init__(self, folder, results=None):
        self.folder = folder
        self.results = results
        self.stoker = Stoker(folder)

    def parse(self, words):
        # Flags are read from left to right, so a refusal of the last one means that the rest are sound.
        # And being refused, the command contacts nothing.
        refusal = self.stoker("", *own_words(words), "--end-of-the-example", code=2).findings["refused"]
        assert "has no flag --end-of-the-example" in refusal, words

    def supply(self, words):
        for before, word in itertools.pairwise(words):
            place = self.folder / word.strip("/")
            source = SUPPLIED.get(word.rstrip("/"))
            if source is None or place.exists() or before == "--output" or words[0] in ("init", "suite"):
                continue
            if source == "results":
                shutil.copytree(self.results, place)
            else:
                shutil.copy(ROOT / source, place)

    def capture(self, words):
        folder = Path(words[words.index("-dd") + 1])
        traced_job.make_data(folder)
        job = [sys.executable, traced_job.__file__, folder]
        self.stoker("", *own_words(words), "--", *job, text=True)

    def localized(self, word):
        def local(path):
            place = self.folder / path[0].lstrip("/")
            (place.parent if place.suffix else place).mkdir(parents=True, exist_ok=True)
            return str(place)

        return re.sub(r"(?:^|(?<=[=,]))/[^,]*", local, word)

    def run(self, *words, code=(0, 1, 4)):
        """A tiny run may well fall short or be invalid, but it is neither refused nor broken."""
        run = self.stoker("", *words, code=code)
        if words[0] in DIVISIONS:
            assert undeclared_metrics(run.doc) == set()
        return run

    def run_workload(self, words):
        workload = "trace" if words[1] == "kvcache" and "--trace" in words else words[1]
        (action,) = set(words) & set(ACTIONS)
        if action in ("datasize", "configview"):
            return self.run(*words, code=0)
        if "--fill" in words:  # A share of the disk cannot be made small.
            del words[words.index("--fill") : words.index("--fill") + 2]
        small = ["whatif", *words[1:]]
        if (words[1], action) != ("kvcache", "search"):  # A search sets its own trials.
            small += SMALL[workload].split()
        small += ["--loops", 1] if "--loops" in words else []
        if workload == "training" and "null" in words:
            small += ["-na", 4]
        if workload in ("training", "vectordb") and "null" not in words:
            self.run("clean", self.localized("/mnt"), code=0)
            if action != "datagen":
                self.run(*["datagen" if word == action else word for word in small], code=0)
        if action == "search":
            small += SMALL_SEARCH[workload].split()
        elif (workload, action) == ("io", "run"):
            small += ["--duration", 0.1]
        elif workload == "vectordb" and "--queries" not in words:
            small += ["--runtime", 0.05]
        return self.run(*small)

    def type(self, words):
        if "--help" in words:
            self.run(*words, code=0)
            return
        self.parse(words)
        assert words[0] not in DIVISIONS or len(set(words) & set(ACTIONS)) == 1, words
        if any(re.search(pattern, " ".join(words)) for pattern in NOT_RUN.values()):
            return
        self.supply(words)
        words = [self.localized(word) for word in words]
        if "job.trace" in words and words[0] != "capture" and not (self.folder / "job.trace").exists():
            self.capture(["capture", "-dd", self.localized("/job"), "--output", "job.trace"])
        if words[0] == "capture":
            self.capture(words)
        elif words[0] in DIVISIONS:
            self.run_workload(words)
        else:
            self.run(*words, *SMALL.get(words[0], "").split())


@pytest.fixture(scope="module")
def results():
    """A tree with two runs, for the commands that read one."""
    with tempfile.TemporaryDirectory(dir=ROOT / "build", prefix="test-") as folder:
        reader = Reader(Path(folder))
        reader.run("init", "Acme", "results")
        save = f"whatif checkpointing llama3-8b run -cf data --o-direct --loops 2 {SMALL['checkpointing']}"
        reader.run(*save.split())
        yield reader.folder / "results"


@pytest.fixture
def reader(disk_dir, results):
    shutil.copytree(results, disk_dir / "results")
    return Reader(disk_dir, results)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_the_commands_of_a_page_work(reader, page):
    for _, text in FENCE.findall(page.read_text()):
        if named := re.match(r"# ([\w-]+\.yaml)\n", text):
            (reader.folder / named[1]).write_text(text)
    for words in commands_of(page):
        reader.type(words)


def test_the_examples_of_every_help_work(stoker, results, disk_dir):
    for number, topic in enumerate(stoker.help_topics()):
        reader = Reader(disk_dir / str(number), results)
        shutil.copytree(results, reader.folder / "results")
        for words in commands_in(stoker(f"{topic} --help", text=True).out.partition("Examples:")[2]):
            reader.type(words)


@pytest.mark.parametrize("typo", ["quick . --duratoin 5", "whatif trainig run", "whatif training unet3d rn"])
def test_a_mistake_in_an_example_is_caught(tmp_path, typo):
    with pytest.raises(AssertionError):
        Reader(tmp_path).type(*commands_in(f"stoker {typo}"))


def test_flags_that_the_prose_names_exist(stoker):
    helps = "".join(stoker(f"{topic} --help", text=True).out for topic in stoker.help_topics())
    known = {"--help", *re.findall(r"--[a-z][\w-]*", helps)}
    for page in PAGES:
        spans = re.findall(r"`((?:stoker |--)[^`]*)`", prose_of(page))
        named = {flag for span in spans for flag in re.findall(r"--[a-z][\w-]*", span)}
        assert named - known - OTHER_PROGRAMS_FLAGS == set(), page.name
