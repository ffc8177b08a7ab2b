# The paper's network and schedule, for VGSD-D. The network's defaults are the paper's.
network: {encoder: resnext101_32x4d, input_size: [416, 416]}
sources:
  - {path: "{data}"}
optimiser: adam
learning_rate: 0.00005
encoder_learning_rate: 0.00005
weight_decay: 0.0005
augment: flip
stages:
  # The paper does not say how long it warms up; this is one epoch.
  - {epochs: 15, batch: 5, frames: 3, warm_up: 0.067}
