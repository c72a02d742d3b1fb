"""Results as one HTML file that opens offline. See docs/reports.md.

Each job's module imports only that job, so this one imports nothing.
"""
