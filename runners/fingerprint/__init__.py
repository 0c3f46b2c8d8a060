"""What stands for code and files in a job's identity: revisions of ours, and digests of a user's."""
