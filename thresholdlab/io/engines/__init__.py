"""Counting where the data lives: DuckDB, Polars, Dask and Spark."""
