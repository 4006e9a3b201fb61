"""The templates of the report and the dashboard. Whatever is put in one is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

TEMPLATES = Environment(
    loader=PackageLoader("thresholdlab.report"), autoescape=True, undefined=StrictUndefined
)
