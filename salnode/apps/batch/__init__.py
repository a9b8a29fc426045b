"""`salnode analyze`: plan.py makes a job of each file, job.py runs one, and run.py sees them all into folder.py."""
