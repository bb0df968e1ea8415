"""torchvision's detectors compile as they are, once, for images of any size."""

import pickle
import re

import dyntensor
import pytest
from dyntensor import compiler

torch = pytest.importorskip("torch", reason="needs `pip install -r requirements-torch.txt`")
torchvision = pytest.importorskip("torchvision", reason="needs requirements-torch.txt")

from torch import nn  # noqa: E402
from torch_support import assert_matches  # noqa: E402
from torchvision.models import detection  # noqa: E402


@pytest.fixture
def simplified(monkeypatch):
    """Lists the IR of each model that is compiled, as it is after the rewrites."""
    texts, original = [], compiler.build

    def build(source, options, *rest):
        texts.append(compiler.inspect(source, "simplify", options))
        return original(source, options, *rest)

    monkeypatch.setattr(compiler, "build", build)
    return texts


def assert_rewritten(text, limits):
    """Each suppression knows the classes, and stops after the last box that is used."""
    suppressions = [line for line in text.splitlines() if "dyn.nms" in line]
    assert all("labels(" in line for line in suppressions)
    assert {int(re.search(r"limit %c(\d+)", line)[1]) for line in suppressions} == limits


class Pyramid(nn.Module):
    out_channels = 4

    def __init__(self):
        super().__init__()
        self.fine, self.coarse = nn.Conv2d(3, 4, 4, 4), nn.Conv2d(4, 4, 2, 2)

    def forward(self, x):
        fine = self.fine(x)
        return {"0": fine, "1": self.coarse(fine)}


def make_mask_rcnn():
    def pool(size):
        return torchvision.ops.MultiScaleRoIAlign(
            ["0", "1"], size, 2, canonical_scale=32, canonical_level=3
        )

    return detection.MaskRCNN(
        Pyramid(),
        min_size=40,
        max_size=64,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((16,), (48,)), ((1.0,),) * 2),
        rpn_post_nms_top_n_test=20,
        box_roi_pool=pool(2),
        box_head=detection.faster_rcnn.TwoMLPHead(16, 8),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(8, 3),
        box_detections_per_img=4,
        mask_roi_pool=pool(3),
        mask_head=nn.Identity(),
        mask_predictor=detection.mask_rcnn.MaskRCNNPredictor(4, 4, 3),
    ).eval()


def test_mask_rcnn(simplified):
    torch.manual_seed(0)
    module, example = make_mask_rcnn(), [torch.rand(3, 30, 40), torch.rand(3, 50, 20)]
    compiled = dyntensor.from_torch(module, (example,), dynamic_shapes=[{1: "height", 2: "width"}])
    assert module.roi_heads.box_roi_pool.scales is None
    assert_rewritten(*simplified, limits={20, 4})
    # The features of a region are moved as a whole.
    assert re.search(r"dyn.scatter_nd .* tensor<\?xi64>, tensor<\?x4x2x2xf32>", simplified[0])
    # A pickle cannot compile further versions.
    compiled, images = (
        pickle.loads(pickle.dumps(compiled)),
        [torch.rand(3, 70, 45), torch.rand(3, 9, 33)],
    )
    assert [len(found["masks"]) for found in compiled(images)] == [4, 4]
    assert_matches(compiled, module, images)
    # Nothing is found in an image that is not a number.
    assert_matches(compiled, module, [images[0], images[1] * torch.nan])


def test_suppression_by_class_takes_any_number_of_boxes():
    def suppress(x):
        boxes = torch.cat([x[:, :2], x[:, :2] + x[:, 2:4].abs()], 1)
        return torchvision.ops.batched_nms(boxes, x[:, 4], (x[:, 5] > 0).long(), 0.3)

    torch.manual_seed(0)
    compiled = dyntensor.from_torch(suppress, torch.randn(5, 6), dynamic_shapes=[{0: "n"}])
    for count in 0, 1, 300, 1500:
        assert_matches(compiled, suppress, torch.randn(count, 6))
