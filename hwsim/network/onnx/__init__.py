"""Read ONNX files into graphs."""
