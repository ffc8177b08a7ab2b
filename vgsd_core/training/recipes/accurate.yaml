# The shipped `accurate` model: `accurate-photos`, trained on mostly renders, which teach it open doorways.
start_from: runs/accurate-photos
sources:
  - {path: "{data}/glass/train", weight: 14, overlays: 0.1}
  - {path: "{data}/unlabelled", labels: tour-views.coco.json, weight: 14, overlays: 0.1}
  - {path: "{data}/glass/home-windows", labels: home-windows.coco.json, weight: 4}
  - {path: "{data}/no-glass/train", weight: 7}
  - {path: "{renders}/more-stills", weight: 48, unsure_bars: 7}
  - {path: "{renders}/stills", weight: 10, unsure_bars: 7}
  - {path: "{renders}/clips", weight: 3, unsure_bars: 7}
learning_rate: 0.001
encoder_learning_rate: 0.0005
weight_decay: 0.05
losses: {coarse: 0.5, iou_slack: 0.004}
seed: 2
stages:
  - {samples: 5600, batch: 8, size: [168, 224], rate: [0.8, 0.35], warm_up: 0.04}
  - {samples: 2400, batch: 8, size: [252, 336], rate: [0.35, 0.1]}
  - {samples: 660, batch: 6, rate: [0.12, 0.0]}
  - {samples: 60, batch: 2, frames: 3, tune: window, frozen_norms: true, rate: [0.06, 0.0], warm_up: 0.1}
