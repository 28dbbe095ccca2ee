from kbpipe.pipeline.provenance import content_digest

__all__ = ["content_digest"]
