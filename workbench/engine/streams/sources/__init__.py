"""What a stream can read by itself: iterators, growing files, Kafka topics and replayed tables."""
