#!/usr/bin/env python3
"""Prints how many test cases passed and how many failed, from Meson's testlog.json."""

import json
import re
import sys

SUMMARY = re.compile(r"test cases: *\d+ \| *(\d+) passed \| *(\d+) failed")

passed = failed = 0
with open(sys.argv[1], encoding="utf-8") as log:
    for test in map(json.loads, log):
        succeeded = test["result"] == "OK"
        summary = SUMMARY.search(test.get("stdout", ""))
        good, bad = map(int, summary.groups()) if summary else (int(succeeded), 0)
        passed += good
        # A crash, a timeout or a sanitizer's report can follow a clean summary, or come with none.
        failed += bad if succeeded else max(bad, 1)
print(passed, failed)
