"""The parts of the Compare and Calibration pages, one file a tab."""
