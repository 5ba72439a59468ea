# These start TensorFlow servers, so test_on_cluster.py runs them in a network namespace.
collect_ignore = ["on_cluster"]
