import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper


@pytest.fixture
def export(tmp_path):
    """Writes a model whose input is `x`. Each step is (operator, inputs, attributes).

    An input is a constant, a tensor's name, or `...` for the result of the step before. Step k
    gives the tensor `tk`.
    """

    def write(steps, shape, opset=19, batch="n", name="model.onnx", outputs=None, **saving):
        nodes, constants, last = [], [], "x"
        for index, (operator, inputs, *attributes) in enumerate(steps):
            names = []
            for given in inputs:
                if isinstance(given, str) or given is ...:
                    names.append(last if given is ... else given)
                    continue
                values = np.asarray(given)
                values = values.astype(np.float32) if values.dtype == np.float64 else values
                names.append(f"c{len(constants)}")
                constants.append(numpy_helper.from_array(values, names[-1]))
            last, keys = f"t{index}", attributes[0] if attributes else {}
            nodes.append(helper.make_node(operator, names, [last], f"n{index}", **keys))
        graph = helper.make_graph(
            nodes,
            "generated",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, *shape])],
            [helper.make_tensor_value_info(o, TensorProto.FLOAT, None) for o in outputs or [last]],
            constants,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
        model.ir_version = 10
        onnx.save(model, tmp_path / name, **saving)
        return tmp_path / name

    return write
