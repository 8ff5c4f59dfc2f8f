"""HDFS, YARN and an S3 server on the loopback interface."""
