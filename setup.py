"""Installs the package, its four top-level folders as gplinker.<folder>, and a private copy of bert4keras."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

# gplinker/ links to each of these, for editors and checkers. An install needs no link.
FOLDERS = ["data", "layers", "losses", "tasks"]
LINKED = [f"{folder}{rest}" for folder in FOLDERS for rest in ("", ".*")]
PACKAGES = [
    *FOLDERS,
    *(f"{folder}.{inner}" for folder in FOLDERS for inner in find_packages(folder)),
    *find_packages("gplinker", exclude=LINKED),
]


class BuildWithBert4keras(build_py):
    """Copies bert4keras, unchanged, from the build environment to backend/_vendor."""

    def run(self) -> None:
        super().run()
        backend = Path("." if self.editable_mode else self.build_lib, "gplinker", "backend")
        source = Path(find_spec("bert4keras").origin).parent
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, backend / "_vendor" / "bert4keras", dirs_exist_ok=True, ignore=ignore)


setup(
    name="gplinker",
    version="0.5.0",
    description="Entity, relation and event extraction with GlobalPointer and GPLinker, Chinese first",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.14,<3.15",  # TensorFlow, h5py, ONNX Runtime, Ray and pyahocorasick have no build for 3.15
    package_dir={"gplinker": "gplinker"} | {f"gplinker.{folder}": folder for folder in FOLDERS},
    packages=["gplinker", *(f"gplinker.{name}" for name in PACKAGES)],
    package_data={"": ["py.typed", "*.txt", "*.jsonl", "*.html", "*.css", "*.js"]},
    cmdclass={"build_py": BuildWithBert4keras},
    entry_points={"console_scripts": ["gplinker = gplinker.cli:main"]},
    install_requires=[
        "tensorflow>=2.22",
        "tf-keras>=2.22",
        "numpy>=2.5,<2.6",  # TensorFlow 2.22 does not import with 2.6
        "setuptools",  # bert4keras imports distutils
        "h5py",  # TensorFlow holds it at 3.15
        "tokenizers>=0.23,<1",  # 1.0 gives no offsets
        "safetensors",
        "huggingface-hub",
        "openvino>=2026.5",
        "networkx",
        "jieba",
        "pyahocorasick",
        "fastapi>=0.170",  # its telemetry switch
        "uvicorn",
        "filelock",
        "platformdirs",
        "tqdm",
        "pydantic",
        "jinja2",
        "ml-dtypes",
        "xxhash",
        "prometheus-client",
        "loky",  # counts CPUs within a container's quota
        "openpyxl",  # reads a workbook row by row
        "xlsxwriter",  # writes any character into one
        "pyarrow",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]>=2.22"],
        "onnx": ["tf2onnx", "onnxruntime"],
        "ray": ["ray[data]"],
        "dev": [
            "pytest",
            "pytest-xdist",
            "import-linter",
            "pre-commit",
            "hypothesis",
            "httpx",
            "playwright",
            "pandas",
            "psutil",
            "ruff",
            "mypy",
        ],
    },
)
