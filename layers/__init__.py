"""Keras layers that go on top of a bert4keras encoder."""

from gplinker.layers.efficient_global_pointer import EfficientGlobalPointer
from gplinker.layers.global_pointer import GlobalPointer

__all__ = ["EfficientGlobalPointer", "GlobalPointer"]
