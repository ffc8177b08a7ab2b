# The first half of `fast`: `accurate-start` distilled into narrower MLPs on a smaller picture,
# then trained on the labels and on what that model sees in other photos.
start_from: runs/accurate-start
pruned_to: {encoder_hidden: 576, input_size: [168, 224]}
self_contained: true
sources:
  - {path: "{data}/glass/train", weight: 33}
  - {path: "{data}/unlabelled", weight: 25, teacher: runs/accurate-start}
  - {path: "{data}/glass/curtain-wall", weight: 1}
  - {path: "{data}/glass/home-windows", weight: 6}
  - {path: "{data}/no-glass/train", weight: 11}
  - {path: "{renders}/stills", weight: 20, unsure_bars: 7}
  - {path: "{renders}/clips", weight: 4, unsure_bars: 7}
learning_rate: 0.0006
encoder_learning_rate: 0.0004
losses: {coarse: 0.5}
stages:
  - {samples: 5600, batch: 8, warm_up: 0.04}
  - {samples: 240, batch: 4, frames: 3, tune: window, frozen_norms: true, rate: [0.2, 0.0], warm_up: 0.1}
