"""Export to ONNX. Only `export` and `registration` may be imported without skl2onnx."""
