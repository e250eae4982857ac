"""Records, file formats, tokens, windows and batches. Nothing here imports TensorFlow."""
