"""The state as HTML, and the Panel layout that shows it."""
