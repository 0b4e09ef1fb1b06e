"""Export to ONNX. Only `registration` may be imported without skl2onnx."""
