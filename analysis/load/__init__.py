"""Read records and other people's files into runs, each with a table of episodes."""
