// The manual's table of ONNX ops must be the registry's. To update it, run the
// first command below with `> docs/onnx-ops.md`.
// RUN: dyn-translate --list-onnx-ops /dev/null | diff - %S/../../docs/onnx-ops.md
