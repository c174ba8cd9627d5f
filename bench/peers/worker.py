"""The peers' side of the race. race.py starts it, writes a request per line, and reads an answer per line."""

import copy
import io
import json
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import text_twins
import torch
import twins
from entries import ENTRIES, Entry

Step = Callable[[], object]
LEAST_STEPS = 3
COMPILE_MODES = {"compile": "default", "compile_graphs": "reduce-overhead"}


def build(entry: Entry) -> torch.nn.Module:
    if not entry.words:
        return twins.build(entry.network, entry.classes)
    model = text_twins.Convolutional(entry.words, entry.classes)
    model.padded = False
    return model


def training_step(model: torch.nn.Module, entry: Entry, way: str, device: str, shared: bool = False) -> Step:
    """As in glia, a step starts with its batch in the host's memory and ends with its loss there."""
    model = copy.deepcopy(model).train().to(device)
    shape = (entry.batch_on(device), *entry.example)
    inputs = torch.randint(entry.words, shape) if entry.words else torch.randn(shape)
    labels = torch.randint(entry.classes, (len(inputs), *(entry.example[1:] if entry.task == "segment" else ())))
    if way != "eager" and inputs.dim() == 4:
        model = model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    if device != "cpu":
        inputs, labels = inputs.pin_memory(), labels.pin_memory()
    if shared:
        model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9, fused=True)

    def loss(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(model(x), y)

    forward = torch.compile(loss, mode=COMPILE_MODES[way]) if way in COMPILE_MODES else loss

    def step() -> float:
        optimiser.zero_grad()
        result = forward(inputs.to(device, non_blocking=True), labels.to(device, non_blocking=True))
        result.backward()
        optimiser.step()
        return result.item()

    return step


def inference_step(onnx: bytes, entry: Entry, way: str, threads: int) -> Step:
    example = torch.randn(1, *entry.example).numpy()
    if way == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
        return lambda: session.run(None, {"input": example})

    import openvino

    core = openvino.Core()
    config = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    config["ENABLE_HYPER_THREADING"] = True  # or it would take one thread per physical core
    request = core.compile_model(core.read_model(onnx), "CPU", config).create_infer_request()
    return lambda: request.infer([example], share_inputs=True, share_outputs=True)


def export(model: torch.nn.Module, entry: Entry) -> bytes:
    """Batch norm gets real statistics first: with the initial ones, values can fade to zeros and denormals."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.randn(2, *entry.example))
    file: Any = io.BytesIO()
    torch.onnx.export(model.eval(), (torch.randn(1, *entry.example),), file, input_names=["input"], dynamo=False)
    return file.getvalue()


def median_ms(step: Step, seconds: float) -> float:
    step()
    times: list[float] = []
    while len(times) < LEAST_STEPS or sum(times) < seconds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


class Worker:
    """Each method is a request."""

    def __init__(self, threads: int, device: str) -> None:
        torch.set_num_threads(threads)
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.threads, self.device = threads, device
        self.steps: dict[str, Step] = {}

    def prepare(self, network: str, train: bool, ways: list[str]) -> int:
        """Warms up each way of running the network, and returns its number of parameters."""
        self.steps = {}
        torch.compiler.reset()  # or it would take the next network for the last one with other shapes
        torch.manual_seed(1)
        entry = ENTRIES[network]
        model = build(entry)
        onnx = b"" if train else export(model, entry)
        for way in ways:
            if train:
                step = training_step(model, entry, way, self.device)
            else:
                step = inference_step(onnx, entry, way, self.threads)
            step()
            self.steps[way] = step
        return sum(parameter.numel() for parameter in model.parameters())

    def time(self, way: str, seconds: float) -> float:
        return median_ms(self.steps[way], seconds)

    def version(self, way: str) -> str:
        module = way if way in ("onnxruntime", "openvino") else "torch"
        return re.split("[-+]", sys.modules[module].__version__)[0]

    def peak_megabytes(self) -> float:
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def main() -> None:
    warnings.simplefilter("ignore")
    answers, sys.stdout = sys.stdout, sys.stderr
    worker = Worker(int(sys.argv[1]), sys.argv[2])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(worker, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
