# make train-ner | train-re | train-ee | train-joint   [TRAIN=file DEV=file ENCODER=name OUT=folder ARGS="…"]
# make install | test | test-quick | test-long | lint | bench
BIN := .venv/bin
TASKS := ner re ee joint

ifdef TRAIN
OUT ?= runs/$*
else
# No data given: the sample corpus, briefly. A second call finds the model finished and only predicts.
TRAIN := data/sample/train.jsonl
DEV ?= data/sample/dev.jsonl
OUT ?= runs/sample-$*
SAMPLE = --epochs $(if $(filter ee joint,$*),10,$(if $(filter ner,$*),2,5)) --batch-size 8 $(if $(findstring --overwrite,$(ARGS)),,--resume)
endif

.PHONY: install test test-quick test-long lint bench $(TASKS:%=train-%)

install: .venv/installed

# A .venv of another Python, or of one that has gone, is made anew.
ifneq ($(shell $(BIN)/python -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null),$(shell cat .python-version))
.PHONY: .venv/pyvenv.cfg
endif
.venv/pyvenv.cfg:
	@python=$(or $(PYTHON),$$(sh scripts/find-python)) && "$$python" -m venv --clear .venv

# pip compiles bytecode on one core, and for the libraries' own tests too. A few of their files do not compile.
PIP_INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x /tests/ .venv/lib gplinker data layers losses tasks || true

.venv/installed: .venv/pyvenv.cfg setup.py constraints.txt
	$(PIP_INSTALL) .
	$(COMPILE)
	touch $@

.venv/installed-dev: .venv/pyvenv.cfg setup.py constraints.txt
	$(PIP_INSTALL) '.[dev,onnx,ray]'
	$(COMPILE)
	touch .venv/installed $@

$(TASKS:%=train-%): train-%: .venv/installed
	$(BIN)/gplinker train $* --train "$(TRAIN)" --out "$(OUT)" \
		$(if $(DEV),--dev "$(DEV)") $(if $(ENCODER),--encoder "$(ENCODER)") $(SAMPLE) $(ARGS)
	$(if $(SAMPLE),$(BIN)/gplinker predict "$(OUT)" data/sample/new.txt)
	@echo 'To predict more:  $(BIN)/gplinker predict $(OUT) --text "周岚在杭州创办了云帆科技。"' >&2

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m "not long" $(ARGS)

test-quick: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "not slow and not long" $(ARGS)

test-long: .venv/installed-dev
	$(BIN)/python -m pytest -m long $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p gplinker
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python benchmarks/run.py $(ARGS)
