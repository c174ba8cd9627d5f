"""What is raced."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    network: str
    batch: int  # of a training step; inference takes one example
    example: tuple[int, ...] = (3, 224, 224)
    classes: int = 1000
    settings: tuple[str, ...] = ()
    inference: bool = True
    task: str = "classify"
    words: int = 0  # if an example is tokens; on the processor, bench/text races those

    def batch_on(self, device: str) -> int:
        return self.batch if device == "cpu" else max(self.batch, 64)


ENTRIES = {
    entry.network: entry
    for entry in [
        Entry("mlp", 128, (784,), 10, inference=False),
        Entry("lenet5", 128, (1, 32, 32), 10, inference=False),
        Entry("resnet20", 128, (3, 32, 32), 10, inference=False),
        Entry("text-cnn", 64, (64,), 2, inference=False, words=20000),
        Entry("alexnet", 32, settings=("variant=torchvision",)),
        Entry("resnet18", 16),
        Entry("resnet50", 8),
        Entry("vgg19", 4),
        Entry("googlenet", 16, settings=("variant=torchvision",)),
        Entry("mobilenetv2", 16),
        Entry("densenet121", 8),
        Entry("unet", 4, (3, 256, 256), 2, ("channels=3", "dice=0"), inference=False, task="segment"),
        Entry("deeplab", 4, (3, 256, 256), 21, ("dice=0",), inference=False, task="segment"),
    ]
}
