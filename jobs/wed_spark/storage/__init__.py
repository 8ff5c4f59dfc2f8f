"""Files on any Hadoop file system, and the one way to publish a result."""
