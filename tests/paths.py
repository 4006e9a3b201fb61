from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = ROOT / "data"
SAVED = ROOT / "tests" / "io" / "saved"
"""The same 40 rows as different tools save them. At 0.5: TP 7, FP 4, FN 3, TN 26."""
MISLEADING = ROOT / "tests" / "io" / "misleading"
"""Files that invite a wrong guess."""
FAULTS = ROOT / "tests" / "faults"
