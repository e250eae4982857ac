"""Distils a model on its corpus's training texts, and scores teacher and student. Results are JSON lines.

python benchmarks/students.py cluener TEACHER --data DIR --out DIR --options '{"speedup": 10}'
"""

import argparse
import json
import time
from pathlib import Path

from accuracy import evaluate
from corpora import CORPORA

from gplinker import Extractor
from gplinker.backend.precision import best_precision
from gplinker.tools.distill import distill
from gplinker.tools.students.sizing import describe, speedup_of

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("teacher", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the corpora")
    parser.add_argument("--out", type=Path, required=True, help="the student's folder")
    parser.add_argument("--options", type=json.loads, required=True, help="those of `distill`, as a JSON object")
    given = parser.parse_args()
    train, held_out, test = CORPORA[given.corpus].split(given.data)
    start = time.process_time()
    student = distill(given.teacher, train=train + held_out, out=given.out, resume=True, **given.options)
    figures = {"sizes": describe(student.config.encoder), "cpu_minutes": round((time.process_time() - start) / 60, 1)}
    teacher = Extractor.load(given.teacher, precision=best_precision())
    figures |= {"teacher": evaluate(teacher, test), "student": evaluate(student, test)}
    print(
        json.dumps(figures | {"speedup": round(speedup_of(student, teacher, [item["text"] for item in test[:100]]), 2)})
    )
