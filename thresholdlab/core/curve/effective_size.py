"""Moved to `core.sampling`."""

from thresholdlab.core.sampling.effective_size import weight_sums, whole_group_effect

__all__ = ["weight_sums", "whole_group_effect"]
