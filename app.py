"""The dashboard's entry point: `streamlit run app.py`."""

import streamlit as st

from thresholdlab.ui.server import lifespan, middleware, routes
from thresholdlab.ui.shell import main

app = st.App(main, routes=routes(), middleware=middleware(), lifespan=lifespan)
