"""Small ONNX models of the kinds that bug reports and other projects' tests show.

Each public function is a case, as in traps_onnx.
"""
