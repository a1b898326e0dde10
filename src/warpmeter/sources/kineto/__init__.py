"""The traces of PyTorch's profiler, whose library is named Kineto, and XLA's."""
