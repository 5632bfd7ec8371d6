"""The disparity panel: Python that answers questions, and the JavaScript in `web/` that draws the answers."""
