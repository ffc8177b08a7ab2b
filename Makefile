PYTHON ?= python3
VENV := .venv
READY := $(VENV)/.ready

.PHONY: demo test lint

demo: $(READY)
	$(VENV)/bin/python -m vgsd_ros.demo --out demo

test: $(READY)
	$(VENV)/bin/python -m pytest

lint: $(READY)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(READY): setup.py $(wildcard requirements/*.txt) scripts/build_interfaces.py
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --upgrade pip
	$(VENV)/bin/python -m pip install --editable '.[tools]' --requirement requirements/development.txt
	$(VENV)/bin/python scripts/build_interfaces.py
	touch $@
