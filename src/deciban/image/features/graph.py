"""Assemble an ONNX graph from published weights, and run it on onnxruntime."""

from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

INPUT = "pixels"
CONTRIB = "com.microsoft"
# Both networks were trained on pixels standardised by ImageNet's mean and deviation.
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32).reshape(1, 3, 1, 1)
PIXEL_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32).reshape(1, 3, 1, 1)


class Graph:
    """Takes one photo, as 1 x height x width x 3 bytes."""

    def __init__(self, side: int) -> None:
        self._input = helper.make_tensor_value_info(INPUT, TensorProto.UINT8, [1, side, side, 3])
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Append a node and return the name of its result. Arrays become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def standardised_pixels(self) -> str:
        planes = self.add("Transpose", INPUT, perm=[0, 3, 1, 2])
        numbers = self.add("Cast", planes, to=TensorProto.FLOAT)
        return self.add("Div", self.add("Sub", numbers, PIXEL_MEAN), PIXEL_DEVIATION)

    def product_in_8_bits(self, rows: str, matrix: np.ndarray, *bias: np.ndarray) -> str:
        """`rows @ matrix + bias`, with one scale for `rows` and one for each column of `matrix`."""
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 127
        rounded = np.rint(matrix / scales).astype(np.int8)
        zeros = np.zeros(len(scales), np.int8)
        return self.add(
            "DynamicQuantizeMatMul", rows, rounded, scales, zeros, *bias, domain=CONTRIB
        )

    def session(self, *outputs: str, exact: bool = False) -> onnxruntime.InferenceSession:
        """With `exact`, 8-bit products take a slower route that cannot overflow."""
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        model = helper.make_model(
            helper.make_graph(self._nodes, "features", [self._input], results, self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)],
            ir_version=8,
        )
        options = onnxruntime.SessionOptions()
        # A photo a core is faster than all cores on one photo, and a session without threads
        # survives a fork.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name


@cache
def fast_products_overflow() -> bool:
    """Whether this CPU adds 8-bit products in 16 bits, as x86 without VNNI does."""
    side = 32
    graph = Graph(side)
    rows = graph.add("Flatten", graph.add("Cast", INPUT, to=TensorProto.FLOAT), axis=2)
    product = graph.product_in_8_bits(rows, np.ones((3 * side, side), np.float32))
    (sums,) = graph.session(product).run(None, {INPUT: np.full((1, side, side, 3), 255, np.uint8)})
    return not np.allclose(sums, 255 * 3 * side, rtol=1e-3)
