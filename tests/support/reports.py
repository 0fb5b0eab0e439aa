"""Reports in the shapes that benchmark harnesses write, about tasks of our own."""

import io
import json
import zipfile


def harbor(rewards, errors=(), **members):
    """`rewards` maps each task to its trials' rewards. `errors` are tasks that got none."""
    by_reward = {}
    for task, values in rewards.items():
        for number, value in enumerate(values):
            by_reward.setdefault(str(float(value)), []).append(f"{task}__try{number}")
    values = [value for trials in rewards.values() for value in trials] + [0] * len(errors)
    entry = {
        "n_errors": len(errors),
        "metrics": [{"mean": sum(values) / max(len(values), 1)}],
        "reward_stats": {"reward": by_reward} if by_reward else {},
        "exception_stats": {"AgentSetupError": [f"{task}__try0" for task in errors]},
    }
    return {
        "started_at": "2026-01-01T00:00:00",
        "finished_at": "2026-01-01T01:00:00",
        "n_total_trials": len(values),
        "stats": {"n_completed_trials": len(values), "evals": {"agent__model__set": entry}},
    } | members


def scoring(*solved, of="abcde"):
    """The text of a Harbor report in which these of five tasks were solved."""
    return json.dumps(harbor({task: [int(task in solved)] for task in of}))


def terminal_bench(outcomes, **members):
    """`outcomes` has True, False, or None for an error."""
    trials = [
        {"trial_name": f"{task}.1-of-1.run", "task_id": task, "is_resolved": outcome}
        for task, outcome in outcomes.items()
    ]
    solved = sum(outcome is True for outcome in outcomes.values())
    accuracy = solved / max(len(trials), 1)
    return {"results": trials, "n_resolved": solved, "accuracy": accuracy} | members


def swe_bench(resolved, unresolved=(), errors=(), **members):
    total = len(resolved) + len(unresolved) + len(errors)
    return {
        "total_instances": total,
        "submitted_instances": total,
        "resolved_instances": len(resolved),
        "resolved_ids": list(resolved),
        "unresolved_ids": list(unresolved),
        "error_ids": list(errors),
    } | members


def inspect_log(values, scorers=("match",), total=None, **members):
    worth = [{"C": 1, "P": 0.5, "I": 0}[value] for value in values]
    metrics = {"accuracy": {"value": sum(worth) / max(len(worth), 1)}}
    metrics["stderr"] = {"value": float("nan")}
    samples = [
        {"sample_id": number, "value": value, "answer": '\0 "NaN" \\u0000'}
        for number, value in enumerate(values, 1)
    ]
    return {
        "status": "success",
        "eval": {"task": "quiz", "task_id": "t", "run_id": "r", "config": {"epochs": 1}},
        "results": {
            "total_samples": total or len(values),
            "completed_samples": len(values),
            "scores": [{"name": name, "scorer": name, "metrics": metrics} for name in scorers],
        },
        "reductions": [{"scorer": name, "samples": samples} for name in scorers],
    } | members


def inspect_archive(log, finished=True):
    """The same log as an .eval file."""
    header = {key: value for key, value in log.items() if key != "reductions"}
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps({"eval": log["eval"]}))
        if finished:
            archive.writestr("reductions.json", json.dumps(log["reductions"]))
            archive.writestr("header.json", json.dumps(header))
    return content.getvalue()
