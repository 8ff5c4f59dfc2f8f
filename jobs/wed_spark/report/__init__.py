"""The report.html of each job."""
