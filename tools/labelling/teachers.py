"""The public teachers: DETR's boxes (Carion et al. 2020) prompt SAM's masks (Kirillov et al. 2023)."""

from itertools import product
from typing import Any

import cv2
import torch
import transformers

from salnode.arrays import Bytes
from tools.labelling.instances import Detection

DETECTOR, SEGMENTER = "facebook/detr-resnet-50", "facebook/sam-vit-base"
LEAST_SCORE = 0.7
BOXES_AT_ONCE = 8
"""Each box needs its own copy of SAM's embedding of the picture."""


class Detector:
    """DETR, from the Hugging Face hub or its cache, on a GPU if there is one. It scales pictures to `short_side`."""

    def __init__(self, short_side: int = 800, least_score: float = LEAST_SCORE) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device, self._least_score = "cuda" if torch.cuda.is_available() else "cpu", least_score
        self._model = _load_detector().to(self.device)
        size = {"shortest_edge": short_side, "longest_edge": short_side * 5 // 3}
        self._processor = transformers.DetrImageProcessorPil.from_pretrained(DETECTOR, size=size)

    @torch.inference_mode()
    def __call__(self, rgb: Bytes) -> tuple[list[str], list[float], torch.Tensor]:
        """Each detection's COCO class, score, and left, top, right and bottom."""
        inputs = self._processor(rgb, input_data_format="channels_last", return_tensors="pt").to(self.device)
        [found] = self._processor.post_process_object_detection(
            self._model(**inputs), threshold=self._least_score, target_sizes=[rgb.shape[:2]]
        )
        names = [self._model.config.id2label[label] for label in found["labels"].tolist()]
        return names, found["scores"].tolist(), found["boxes"]


class Teachers:
    """Both models."""

    def __init__(self) -> None:
        self._detector = Detector()
        self._device = self._detector.device
        self._segmenter = transformers.SamModel.from_pretrained(SEGMENTER, use_safetensors=True).to(self._device)
        self._for_segmenter = transformers.SamImageProcessorPil.from_pretrained(SEGMENTER)

    @torch.inference_mode()
    def __call__(self, image_bgr: Bytes) -> list[Detection]:
        rgb = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2RGB)
        names, scores, boxes = self._detector(rgb)
        return list(map(Detection, names, scores, self._masks(rgb, boxes))) if names else []

    def _masks(self, rgb: Bytes, boxes_xyxy: Any) -> list[Any]:
        inputs = self._for_segmenter(rgb, input_data_format="channels_last", return_tensors="pt")
        sizes = inputs["original_sizes"], inputs["reshaped_input_sizes"]
        embedding = self._segmenter.get_image_embeddings(inputs["pixel_values"].to(self._device))
        masks = []
        for boxes in (boxes_xyxy * float(sizes[1].max() / sizes[0].max())).split(BOXES_AT_ONCE):
            logits = self._segmenter(image_embeddings=embedding, input_boxes=boxes[None], multimask_output=False)
            masks += list(self._for_segmenter.post_process_masks(logits.pred_masks.cpu(), *sizes)[0][:, 0].numpy())
        return masks


def _load_detector() -> Any:
    """DETR on transformers' own ResNet-50. Its weights have the names of timm's, which would need torchvision."""
    names = {
        r"\.model\.conv1\.": ".model.embedder.embedder.convolution.",
        r"\.model\.bn1\.": ".model.embedder.embedder.normalization.",
    }
    for stage, (end, (short, part)) in product(range(4), enumerate([("conv", "convolution"), ("bn", "normalization")])):
        old, new = rf"\.layer{stage + 1}\.(\d+)\.", rf".encoder.stages.{stage}.layers.\1."
        names[rf"{old}downsample\.{end}\."] = f"{new}shortcut.{part}."
        names |= {rf"{old}{short}{layer + 1}\.": f"{new}layer.{layer}.{part}." for layer in range(3)}
    values, _ = transformers.DetrConfig.get_config_dict(DETECTOR)
    del values["backbone"]
    config = transformers.DetrConfig(**values, backbone_config=transformers.ResNetConfig(out_features=["stage4"]))
    model, report = transformers.DetrForObjectDetection.from_pretrained(
        DETECTOR, config=config, key_mapping=names, output_loading_info=True, use_safetensors=True
    )
    if missing := report["missing_keys"]:
        raise ValueError(f"transformers {transformers.__version__} finds no weights in {DETECTOR} for {min(missing)}")
    return model
