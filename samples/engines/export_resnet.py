"""Writes ResNet-50 as ONNX, its labels and a photograph, for the samples beside this script."""

import argparse
from pathlib import Path

import skimage
import torch
import transformers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="microsoft/resnet-50", help="a hub name or a folder")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    model = transformers.AutoModelForImageClassification.from_pretrained(options.model).eval()
    labels = (model.config.id2label[index] for index in range(model.config.num_labels))
    (options.folder / "labels.txt").write_text("".join(f"{label}\n" for label in labels), "utf-8")
    skimage.io.imsave(options.folder / "cat.png", skimage.data.chelsea())
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 224, 224),),
        options.folder / "resnet.onnx",
        input_names=["pixel_values"],
        output_names=["logits"],
        external_data=False,
        verbose=False,
    )


if __name__ == "__main__":
    main()
