# The shipped `fast` model: `fast-start`, trained on as `accurate-photos` is.
start_from: runs/fast-start
self_contained: true
sources:
  - {path: "{data}/glass/train", weight: 25, overlays: 0.2}
  - {path: "{data}/unlabelled", labels: tour-views.coco.json, weight: 27, overlays: 0.2}
  - {path: "{data}/glass/curtain-wall", weight: 0.5}
  - {path: "{data}/glass/home-windows", labels: home-windows.coco.json, weight: 8.5, overlays: 0.1}
  - {path: "{data}/no-glass/train", weight: 10, overlays: 0.1}
  - {path: "{renders}/stills", weight: 24, unsure_bars: 7}
  - {path: "{renders}/clips", weight: 5, unsure_bars: 7}
learning_rate: 0.001
encoder_learning_rate: 0.0006
weight_decay: 0.05
losses: {coarse: 0.5, iou_slack: 0.004}
seed: 1
stages:
  - {samples: 10400, batch: 8, warm_up: 0.03}
  - {samples: 120, batch: 4, frames: 3, tune: window, frozen_norms: true, rate: [0.08, 0.0], warm_up: 0.1}
