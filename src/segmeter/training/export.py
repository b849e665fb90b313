"""A network as one ONNX file, and back.

Weights are stored as float16 under their training names and cast on loading, with batch
normalisation unfused, so the shipped file is also the start of any further training.
"""

import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from segmeter.io.atomic import replacing
from segmeter.networks.runner import BLANK_CHECKSUM, FORMAT_VERSION, METADATA_KEY, checksum
from segmeter.training.recipe import Recipe

_CAST = ":float32"


def save_onnx(
    network: torch.nn.Module, recipe: Recipe, path: Path, description: dict[str, Any]
) -> None:
    buffer = io.BytesIO()
    free = {"pictures": {2: "rows", 3: "cols"}} if "maps" in recipe.outputs else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter renames and fuses the weights
        torch.onnx.export(
            network.eval(),
            (torch.randn(1, *recipe.input_shape),),
            buffer,
            input_names=["pictures"],
            output_names=list(recipe.outputs),
            dynamic_axes=free,
            opset_version=17,
            do_constant_folding=False,
            training=torch.onnx.TrainingMode.PRESERVE,
            keep_initializers_as_inputs=True,  # or equal tensors are merged under one name
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    _store_as_float16(model.graph)
    metadata = json.dumps(
        {"format_version": FORMAT_VERSION, "checksum": BLANK_CHECKSUM}
        | recipe.description
        | description
    )
    helper.set_model_props(model, {METADATA_KEY: metadata})
    onnx.checker.check_model(model)
    contents = model.SerializeToString()
    before, _, after = contents.rpartition(BLANK_CHECKSUM.encode())
    with replacing(path) as draft:
        draft.write_bytes(before + checksum(contents, BLANK_CHECKSUM).encode() + after)


def _store_as_float16(graph: onnx.GraphProto) -> None:
    del graph.input[1:]
    halved = set()
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        # Normalisation statistics span more than float16 holds, and weigh next to nothing.
        if values.ndim > 1:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), tensor.name))
            halved.add(tensor.name)
        else:  # dead channels would compute on denormal numbers, which is slow
            tensor.CopyFrom(numpy_helper.from_array(values * (np.abs(values) > 1e-12), tensor.name))
    for node in graph.node:
        node.doc_string = ""
        node.input[:] = [name + _CAST if name in halved else name for name in node.input]
    for name in sorted(halved):
        graph.node.insert(
            0, helper.make_node("Cast", [name], [name + _CAST], to=onnx.TensorProto.FLOAT)
        )


def load_weights(network: torch.nn.Module, path: Path) -> list[str]:
    """Copy in every stored weight that fits; give the names of those that did not."""
    stored = {t.name: numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    missing = []
    for name, tensor in network.state_dict().items():
        values = stored.get(name)
        if values is not None and name == "stem.weight":  # the picture is every network's channel 0
            values = values[:, : tensor.shape[1]]
        if values is not None and values.shape == tensor.shape:
            tensor.copy_(torch.from_numpy(values.astype(np.float32)))
        elif tensor.is_floating_point():
            missing.append(name)
    return missing
