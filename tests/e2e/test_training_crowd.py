"""Thousands of accelerators, whose lanes count their arrivals at the barrier in bulk."""


def test_a_crowd_takes_every_step_together(stoker):
    accelerators, steps, compute_s = 1031, 4, 0.05
    keys = (
        f"dataset.num_files_train={accelerators * steps} reader.batch_size=1 train.epochs=2 "
        f"train.computation_time={compute_s}"
    )
    run = stoker(f"whatif training retinanet run null -na {accelerators} -p {keys}", code=(0, 1, 4))
    assert run.metrics["read_bytes"] == 2 * accelerators * steps * 568 * 568
    assert run.metrics["client"]["timer_lateness_s"]["count"] == 2 * accelerators * steps
