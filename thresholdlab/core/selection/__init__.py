"""Goals, the plan, and the ways of choosing a threshold."""
