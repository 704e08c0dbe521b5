"""The inference workloads in ONNX Runtime, with all its graph optimisations."""

import torch  # It comes first, for its newer C++ library.

# isort: split
import onnxruntime
from inference import inference, inputs_of
from timing import Arrays, Contenders, serve, use_one_core, with_prefix
from torch_models import INFERENCE


def contenders(kind: str, arrays: Arrays) -> Contenders:
    if kind not in INFERENCE:
        return
    p = {name: torch.tensor(array) for name, array in with_prefix(arrays, "model.").items()}

    class Network(torch.nn.Module):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return INFERENCE[kind](p, x)

    example = torch.tensor(inputs_of(kind, arrays)[0])
    exported = torch.onnx.export(Network().eval(), (example,), input_names=["x"])
    assert exported is not None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    runtime = onnxruntime.InferenceSession(exported.model_proto.SerializeToString(), options)
    yield "ONNX Runtime", inference(kind, arrays, lambda x: runtime.run(None, {"x": x})[0])


if __name__ == "__main__":
    use_one_core()
    serve(contenders)
