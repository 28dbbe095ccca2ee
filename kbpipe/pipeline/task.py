from kbpipe.pipeline.parts import Part

__all__ = ["Part"]
