"""The public teachers: DETR's boxes (Carion et al. 2020) prompt SAM 2's masks (Ravi et al. 2024)."""

from itertools import product
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from salnode.arrays import Bytes
from tools.labelling.instances import FAINT_SCORE, Detection

DETECTOR, SEGMENTER = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
MEAN_RGB, STD_RGB = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
BOXES_AT_ONCE = 8
"""Each box needs its own copy of SAM's embedding of the picture."""
DETECTOR_SIDE, SEGMENTER_SIDE = 640, 384
"""What each model scales a picture's longer side to. That is more detail than salnode's own network sees."""
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPE = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class Detector:
    """DETR, from the Hugging Face hub or its cache, on a GPU if there is one."""

    def __init__(self, side: int = DETECTOR_SIDE) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._side, self._model = side, _load_detector().to(DEVICE, DTYPE, memory_format=torch.channels_last)

    @torch.inference_mode()
    def __call__(self, image_bgr: Bytes) -> tuple[list[str], list[float], torch.Tensor]:
        """Each detection's COCO class, its score, and its left, top, right and bottom as shares of the picture."""
        size = np.array(image_bgr.shape[1::-1])
        found = self._model(_standardised(image_bgr, size * self._side // size.max()))
        scores, labels = found.logits[0].float().softmax(1)[:, :-1].max(1)  # the last class is "no object"
        kept = scores > FAINT_SCORE
        middles, extents = found.pred_boxes[0, kept].float().split(2, dim=1)
        names = [self._model.config.id2label[label] for label in labels[kept].tolist()]
        return names, scores[kept].tolist(), torch.cat([middles - extents / 2, middles + extents / 2], dim=1)


class Teachers:
    """Both models."""

    def __init__(self) -> None:
        self._detector, self._segmenter = Detector(), _load_segmenter().to(DEVICE, DTYPE)

    @torch.inference_mode()
    def __call__(self, image_bgr: Bytes) -> list[Detection]:
        names, scores, boxes = self._detector(image_bgr)
        return list(map(Detection, names, scores, self._masks(image_bgr, boxes), strict=True)) if names else []

    def _masks(self, image_bgr: Bytes, boxes: torch.Tensor) -> list[Any]:
        embeddings = self._segmenter.get_image_embeddings(_standardised(image_bgr, (SEGMENTER_SIDE,) * 2))
        masks = []
        for some in (SEGMENTER_SIDE * boxes).split(BOXES_AT_ONCE):
            found = self._segmenter(image_embeddings=embeddings, input_boxes=some[None], multimask_output=False)
            logits = found.pred_masks[0, :, 0].float().cpu().numpy()
            masks += [cv2.resize(plane, image_bgr.shape[1::-1]) > 0 for plane in logits]
        return masks


def _standardised(image_bgr: Bytes, size: Any) -> torch.Tensor:
    rgb = cv2.resize(image_bgr, size, interpolation=cv2.INTER_CUBIC)[None, ..., ::-1] / np.float32(255)
    return torch.from_numpy((rgb - MEAN_RGB) / STD_RGB).permute(0, 3, 1, 2).to(DEVICE, DTYPE)


def _load_segmenter() -> Any:
    config = transformers.Sam2Config.from_pretrained(SEGMENTER)
    config.vision_config.backbone_feature_sizes = [[SEGMENTER_SIDE // stride] * 2 for stride in (4, 8, 16)]
    config.prompt_encoder_config.image_size = SEGMENTER_SIDE
    return transformers.Sam2Model.from_pretrained(SEGMENTER, config=config, use_safetensors=True)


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
