"""The parts of `gplinker distill`: a student's size, its first weights, and what it learns from."""
