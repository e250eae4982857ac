"""Runs the recipe of docs/serving.md."""

import os
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import read_lines, write_lines

MANUAL = Path(__file__).parents[2] / "docs" / "serving.md"
# Put into the recipe, since a lone worker could otherwise finish these few texts before the second has started.
MEETING = """def extract(batch):
    import glob, time
    open(f"{MEETING_PLACE}/{os.getpid()}.pid", "w").close()
    deadline = time.monotonic() + 30
    while len(glob.glob(f"{MEETING_PLACE}/*.pid")) < 2 and time.monotonic() < deadline:
        time.sleep(0.05)
"""
# Appended to the recipe, to see the cluster while it is still up.
INSPECTION = """
import psutil
cluster = psutil.Process().children(recursive=True)
workers = [each for each in cluster if any("libopenvino" in part.path for part in each.memory_maps())]
listening = {end.laddr.ip for each in cluster for end in each.net_connections() if end.status == "LISTEN"}
json.dump({"workers": len(workers), "listening": sorted(listening)}, open("cluster.json", "w"))
"""


@pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
def test_two_workers_give_the_records_of_one_process(relation_model, extractor, texts, same_records, tmp_path):
    [recipe] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    recipe = recipe.replace('"runs/re"', f'{str(relation_model)!r}, precision="float32"')  # bfloat16 varies by batch
    recipe = f"MEETING_PLACE = {str(tmp_path)!r}\n" + recipe.replace("def extract(batch):\n", MEETING)
    recipe = recipe.replace("rows_per_block=2000", "rows_per_block=10")
    items = [{"id": index, "text": text} for index, text in enumerate([*texts, "", "𠮷\n", "".join(texts)] * 4)]
    (tmp_path / "texts").mkdir()
    for part in range(4):
        write_lines(tmp_path / "texts" / f"{part}.jsonl", items[part * len(items) // 4 : (part + 1) * len(items) // 4])
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray would ask the cloud metadata addresses
    (tmp_path / "recipe.py").write_text(recipe + INSPECTION, encoding="utf-8")
    with tempfile.TemporaryDirectory() as short:  # the paths of Ray's sockets must be short
        environment = os.environ | {"HOME": str(tmp_path), "RAY_TMPDIR": short}
        command = [sys.executable, "recipe.py"]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    wanted = extractor.predict(items)
    assert any(record["relations"] for record in wanted)
    assert same_records(read_lines(tmp_path / "records.jsonl"), wanted)
    [cluster] = read_lines(tmp_path / "cluster.json")
    assert cluster["workers"] >= 2, result.stderr
    assert all(address.endswith("127.0.0.1") for address in cluster["listening"])
