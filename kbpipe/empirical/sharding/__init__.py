"""One dataset over many jobs: a pilot, a pass over each shard, and a merge. See docs/shards.md."""
