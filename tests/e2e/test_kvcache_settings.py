"""The flags and keys of the KV cache and of model loads, the reference's among them."""

import pytest

# As release b240189 gave them.
# The rate of prefill that these loads once assumed. With it, their histories go on.
FLAT = " --prefill-tokens-per-s 40000"
HASHES = {
    "closed kvcache run": "e32bd18d5aaa0b54",
    "open kvcache run --seed 7 --trials 2 --duration 60": "68d984de5c6f1077",
    "whatif kvcache run --option 2 --scale 0.01": "f68258ceefc90761",
    "whatif kvcache qwen3-32b run --mode serving --num-users 50 --enable-rag" + FLAT: "1db9e68fb26459b8",
    "whatif kvcache run --context-tokens 5000 --o-direct" + FLAT: "34a6a611b89bfeb6",
    "whatif kvcache run --option 3 --generation-mode fast --gpu-mem-gb 1.5": "f0e3ec46d4ffc211",
    "whatif kvcache run --params rag.chance=0.5 classes.batch.p95=500ms": "33fe0efcf377b457",
    "whatif kvcache search --max-p99 200ms --probe-time 5" + FLAT: "c60eaf793f4931ef",
    "whatif modelload run": "b6735177984ca0d0",
    "whatif modelload run --model-size 250GB -np 8": "0f2743d70d6d2b5d",
    "whatif modelload llama3-8b-fp16 run --scale 0.01 --o-direct": "2865ea36851cf304",
    "whatif modelload run --params load.request_size=1MiB weights.shard_size=1GB": "73d653192f79e0d3",
}

REFERENCE_FILE = """
user_templates:
  coding: {context_range: [4096, 25000], generation_range: [100, 500], think_time_range: [0.2, 1.0]}
generation_timing: {none: 0.0, fast: 0.002, realistic: 0.030}
qos_profiles:
  responsive: {target_latency_p95_ms: 100, target_latency_p999_ms: 350, priority: 2}
qos_distribution: {interactive_probability: 0.15, responsive_threshold: 0.50}
eviction: {max_recursion_depth: 10, target_usage_ratio: 0.8, large_entry_limit_ratio: 0.95}
gpu_backend: {memory_fraction: 0.9}
prefix_cache: {min_prefix_length: 50, system_prompt_hit_probability: 0.2}
rag: {chunk_size_tokens: 512, top_k_chunks: 5, retrieval_distribution: zipfian, max_documents: 0}
conversation: {max_conversations: 1000, max_turns_per_conv: 50, end_conversation_probability: 0.2}
decode: {batch_size: 32}
model_configs:
  llama3.1-8b: {num_layers: 32, hidden_dim: 4096, num_heads: 32, kv_heads: 8, dtype: float16}
  own: {num_layers: 3, attention_type: mla, kv_lora_rank: 10, qk_rope_head_dim: 2, dtype: float32}
"""


def planned(stoker, words, *more):
    folder = "--cache-dir" if "kvcache" in words else "-dd"
    return stoker(words, folder, "data", "--skip-fs-separation-gate", "--dry-run", *more)


def shown(stoker, *words):
    return stoker("whatif kvcache configview", *words).doc["configuration"]


@pytest.mark.parametrize("words", HASHES)
def test_hashes_stay_and_configview_gives_the_same_run(stoker, words):
    assert planned(stoker, words).doc["settings_hash"] == HASHES[words]
    if "search" in words:
        return
    saved = stoker(words.replace(" run", " configview"), text=True).out
    (stoker.folder / "saved.yaml").write_text(saved)
    bare = " ".join(words.split()[:2])
    assert stoker(f"{bare} configview --config-file saved.yaml", text=True).out == saved
    again = planned(stoker, f"{bare} run --config-file saved.yaml").doc
    assert again["settings"] == planned(stoker, words).doc["settings"]


def test_another_model_does_not_keep_the_saved_sizes(stoker):
    (stoker.folder / "saved.yaml").write_text(stoker("whatif kvcache configview", text=True).out)
    for words in ("--model", "tiny-1b"), ("--params", "options.1.model=tiny-1b"):
        assert (
            shown(stoker, "--config-file", "saved.yaml", *words)["options"]["1"]["bytes_per_token"] == 24576
        )


def test_the_references_file_at_its_defaults_is_the_closed_load(stoker):
    (stoker.folder / "config.yaml").write_text(REFERENCE_FILE)
    run = planned(stoker, "closed kvcache run --config config.yaml")
    assert run.doc["settings_hash"] == HASHES["closed kvcache run"]
    assert run.err.count("no I/O here") == 1 and "gpu_backend.memory_fraction" in run.err
    assert shown(stoker, "--config", "config.yaml", "-m", "own")["options"]["1"]["bytes_per_token"] == 144


def test_the_references_keys_and_flags_set_the_load(stoker):
    keys = (
        "user_templates.chatbot.context_range=[10,20] qos_distribution.interactive_probability=0.4"
        " qos_profiles.batch.target_latency_p99_ms=1500 eviction.target_usage_ratio=0.5 decode.batch_size=8"
    )
    flags = "-nu 3 -d 9 --num-processes-per-client 2 --disable-multi-turn --disable-prefix-caching"
    doc = planned(stoker, f"open kvcache run {flags} --performance-profile latency --params {keys}").doc
    settings, load = doc["settings"], doc["settings"]["load"]
    assert (settings["options"]["2"]["num_users"], settings["duration_s"], doc["tunables"]["clients"]) == (
        3,
        9,
        2,
    )
    assert (load["conversations"]["max_turns"], load["conversations"]["system_prompt_chance"]) == (1, 0)
    assert (load["personas"]["chatbot"]["max_context"], load["decode"]["tokens_per_read"]) == (20, 8)
    assert (load["classes"]["responsive"]["share"], load["classes"]["batch"]["p99"]) == (0.1, 1.5)
    assert load["tiers"]["fill_share"] == 0.5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--enable-autoscaling", "kvcache search"),
        ("--performance-profile banana", "throughput"),
        ("--max-users banana", "--max-users"),
        ("--params qos_profiles.batch.priority=3", "can only be 1"),
        ("--enable-rag --params rag.max_documents=2", "rag.max_documents"),
        ("--option 1 --params options.2.num_users=5", "only option 1 runs"),
    ],
)
def test_what_cannot_be_honoured_is_refused(stoker, words, cause):
    assert cause in stoker(f"whatif kvcache datasize {words}", code=2).err
