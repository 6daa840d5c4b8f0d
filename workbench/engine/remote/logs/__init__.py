"""Event logs on a cluster: each share of whole cases is an ordinary log."""
